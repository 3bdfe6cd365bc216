// What the kernels that read and make strings share. Like the rest of the runtime, it assumes a little-endian target.
#pragma once

#include "runtime/call.h"

namespace ingot::rt {
namespace {

template <typename T>
T read_unaligned(const void* from) {
  T value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}

template <typename T>
void write_unaligned(void* to, T value) {
  __builtin_memcpy(to, &value, sizeof value);
}

inline uint8_t byte_at(Text text, int64_t index) { return static_cast<uint8_t>(text.data[index]); }
inline Text text_between(Text text, int64_t begin, int64_t end) { return {text.data + begin, end - begin}; }
inline Text text_from(Text text, int64_t begin) { return text_between(text, begin, text.size); }

inline bool same_text(Text a, Text b) {
  if (a.size != b.size) return false;
  const auto same_at = [&](auto word, int64_t at) {
    return read_unaligned<decltype(word)>(a.data + at) == read_unaligned<decltype(word)>(b.data + at);
  };
  // Overlapping reads cover the end without a loop.
  if (a.size < 4)
    return a.size == 0 || (same_at(char{}, 0) && same_at(char{}, a.size / 2) && same_at(char{}, a.size - 1));
  if (a.size < 8) return same_at(uint32_t{}, 0) && same_at(uint32_t{}, a.size - 4);
  for (int64_t at = 0; at + 8 < a.size; at += 8) {
    if (!same_at(uint64_t{}, at)) return false;
  }
  return same_at(uint64_t{}, a.size - 8);
}

inline bool is_ascii_space(char byte) { return byte == ' ' || (byte >= '\t' && byte <= '\r'); }
inline bool is_ascii_digit(char byte) { return byte >= '0' && byte <= '9'; }

inline Text skip_spaces(Text text) {
  while (text.size > 0 && is_ascii_space(text.data[0])) text = text_from(text, 1);
  return text;
}

inline Text strip_spaces(Text text) {
  while (text.size > 0 && is_ascii_space(text.data[text.size - 1])) --text.size;
  return skip_spaces(text);
}

inline Text text_operand(const Call& call, int64_t operand, int64_t index = 0) {
  return call.text(call.operands[operand].data<String>()[index]);
}

// For an operand of type i64.
inline int64_t int_operand(const Call& call, int64_t operand, int64_t index = 0) {
  return call.operands[operand].data<int64_t>()[index];
}

inline Status store_text(Call& call, String& string, Text text) {
  char* bytes = new_string(call.context, string, text.size);
  if (bytes == nullptr) return call.out_of_memory();
  copy_bytes(bytes, text.data, text.size);
  return kOk;
}

// A vector in the kernel's temporary memory. Once memory runs out it ignores what is added, and says so at the end.
template <typename T>
class GrowingVector {
 public:
  explicit GrowingVector(Call& call) : call_(call) {}

  T* data() const { return data_; }
  int64_t size() const { return size_; }
  bool failed() const { return failed_; }
  void truncate(int64_t size) { size_ = size; }
  void clear() { truncate(0); }

  // Room for `count` more items, or null.
  T* extend(int64_t count) {
    if (count > capacity_ - size_ && !grow(count)) return nullptr;
    size_ += count;
    return data_ + size_ - count;
  }

  void add(T item) {
    if (T* place = extend(1)) *place = item;
  }

  // Makes the items a result of rank 1.
  Status store(int64_t result) {
    if (failed_) return call_.out_of_memory();
    if (size_ > INT32_MAX) return call_.fail("the result has too many elements");
    call_.results[result].sizes()[0] = size_;
    T* items = call_.allocate<T>(result);
    if (items == nullptr) return call_.out_of_memory();
    copy_bytes(items, data_, size_ * static_cast<int64_t>(sizeof(T)));
    return kOk;
  }

 protected:
  Call& call_;

 private:
  __attribute__((noinline)) bool grow(int64_t count) {
    const int64_t capacity = 2 * capacity_ + count + 32;
    T* larger = failed_ ? nullptr : call_.temporary<T>(capacity);
    failed_ = larger == nullptr;
    if (failed_) return false;
    copy_bytes(larger, data_, size_ * static_cast<int64_t>(sizeof(T)));
    data_ = larger;
    capacity_ = capacity;
    return true;
  }

  T* data_ = nullptr;
  int64_t size_ = 0, capacity_ = 0;
  bool failed_ = false;
};

class TextWriter : public GrowingVector<char> {
 public:
  using GrowingVector::add;
  using GrowingVector::GrowingVector;

  Text text() const { return {data(), size()}; }

  void add(Text piece) {
    if (char* place = extend(piece.size)) copy_bytes(place, piece.data, piece.size);
  }

  void add(const char* piece) {
    for (; *piece != '\0'; ++piece) add(*piece);
  }

  void repeat(char byte, int64_t count) {
    if (char* place = count > 0 ? extend(count) : nullptr) __builtin_memset(place, byte, static_cast<size_t>(count));
  }

  // Makes a string of what was added, and starts afresh.
  Status finish(String& string) {
    const Status status = failed() ? call_.out_of_memory() : store_text(call_, string, text());
    clear();
    return status;
  }
};

// Fills the first result with what `Status write(int64_t index, TextWriter&)` writes for each element.
template <typename Write>
Status write_strings(Call& call, Write write) {
  TextWriter out(call);
  String* strings = call.results[0].data<String>();
  for (int64_t i = 0, count = call.results[0].count(); i < count; ++i) {
    if (const Status status = write(i, out)) return status;
    if (const Status status = out.finish(strings[i])) return status;
  }
  return kOk;
}

// Fills the first result with `T convert(Text)` of each element of the first operand.
template <typename T, typename Convert>
Status convert_strings(Call& call, Convert convert) {
  T* results = call.results[0].data<T>();
  for (int64_t i = 0, count = call.results[0].count(); i < count; ++i) results[i] = convert(text_operand(call, 0, i));
  return kOk;
}

// Fills a ragged result: the values, then the row splits. `Status add_row(int64_t row, GrowingVector<T>&)` adds one
// row.
template <typename T, typename AddRow>
Status write_ragged(Call& call, AddRow add_row) {
  GrowingVector<T> values(call);
  int64_t* splits = call.results[1].data<int64_t>();
  splits[0] = 0;
  for (int64_t row = 0; row + 1 < call.results[1].size(0); ++row) {
    if (const Status status = add_row(row, values)) return status;
    splits[row + 1] = values.size();
  }
  return values.store(0);
}

inline Status add_string(Call& call, GrowingVector<String>& strings, Text text) {
  String* string = strings.extend(1);
  return string ? store_text(call, *string, text) : call.out_of_memory();
}

}  // namespace
}  // namespace ingot::rt

// Protobuf messages to and from one tensor a field. Both kernels take a FieldCoding for each field, by rising number.
#pragma once

#include "runtime/text/wire.h"

namespace ingot::rt {
namespace {

class MessageDecoder {
 public:
  explicit MessageDecoder(Call& call)
      : call_(call),
        codings_(call.operands[1].data<FieldCoding>()),
        messages_(call.results[0].size(0)),
        fields_(call.results[0].size(1)) {}

  Status run() {
    for (int64_t message = 0; message < messages_; ++message) {
      if (!scan(message, [](const FieldCoding&) { return [](int64_t, const WireField&) {}; })) {
        return call_.fail("message ", message, " is not a valid protobuf");
      }
    }
    for (int64_t field = 0; field < fields_; ++field) {
      if (!allocate(field)) return call_.out_of_memory();
    }
    Status status = kOk;
    for (int64_t message = 0; message < messages_ && status == kOk; ++message) {
      scan(message, [&](const FieldCoding& coding) {
        const Tensor& result = call_.results[1 + coding.position];
        const int64_t width = element_size(result.type());
        char* row = result.data<char>() + message * result.size(1) * width;
        return [&, row, width](int64_t index, const WireField& value) {
          if (coding.type != WireType::Bytes) {
            store_number(row + index * width, width, coding.is_zigzag, value.bits);
          } else if (status == kOk) {
            status = store_text(call_, reinterpret_cast<String*>(row)[index], value.bytes);
          }
        };
      });
    }
    return status;
  }

 private:
  int32_t* counts(int64_t message) const { return call_.results[0].data<int32_t>() + message * fields_; }

  // Counts the values of each field, and gives each with its index to the function that `taker` makes for the field.
  // Of a single field, the last value wins.
  template <typename Taker>
  bool scan(int64_t message, Taker taker) const {
    int32_t* const row = counts(message);
    for (int64_t field = 0; field < fields_; ++field) row[field] = 0;
    WireReader reader(text_operand(call_, 0, message));
    WireField field{};
    for (int64_t at = 0; !reader.at_end();) {
      if (!reader.read_field(field)) return false;
      // Fields nearly always come in order, so the search goes on from the last one.
      while (at > 0 && codings_[at].number > field.number) --at;
      while (at + 1 < fields_ && codings_[at].number < field.number) ++at;
      if (fields_ == 0 || codings_[at].number != field.number) continue;
      const FieldCoding coding = codings_[at];
      int32_t count = row[coding.position];
      const auto take = taker(coding);
      const bool valid = for_each_wire_value(field, coding.type, [&](const WireField& value) {
        count = coding.is_repeated ? count + 1 : 1;
        take(count - 1, value);
      });
      if (!valid) return false;
      row[coding.position] = count;
    }
    return true;
  }

  // Makes the field's result as wide as its longest row, and fills it with the default.
  bool allocate(int64_t field) const {
    Tensor& result = call_.results[1 + field];
    int64_t width = 1;
    for (int64_t message = 0; message < messages_; ++message) {
      if (counts(message)[field] > width) width = counts(message)[field];
    }
    if (result.buffer_address != 0) {
      result.sizes()[1] = width;
      if (call_.allocate<void>(1 + field) == nullptr) return false;
    }
    const Tensor& fallback = call_.operands[2 + field];
    switch (element_size(result.type())) {
      case 1: return fill<uint8_t>(result, fallback);
      case 4: return fill<uint32_t>(result, fallback);
      default: return fill<uint64_t>(result, fallback);
    }
  }

  template <typename T>
  static bool fill(const Tensor& result, const Tensor& scalar) {
    const T bits = read_unaligned<T>(scalar.data<T>());
    for (int64_t i = 0, count = result.count(); i < count; ++i) write_unaligned(result.data<T>() + i, bits);
    return true;
  }

  static void store_number(char* to, int64_t width, bool is_zigzag, uint64_t bits) {
    if (is_zigzag) bits = (width == 4 ? static_cast<uint32_t>(bits) : bits) >> 1 ^ (0 - (bits & 1));
    if (width == 4) return write_unaligned(to, static_cast<uint32_t>(bits));
    width == 8 ? write_unaligned(to, bits) : write_unaligned(to, bits != 0);
  }

  Call& call_;
  const FieldCoding* codings_;
  int64_t messages_, fields_;
};

// (messages[n], codings, each field's default...) -> i32 counts[n, fields], each field's values[n, width]...
inline Status protobuf_decode(Call& call) { return MessageDecoder(call).run(); }

// Makes room for `most` bytes, of which `char* write(char*)` fills some and returns their end.
template <typename Write>
void write_at_most(TextWriter& out, int64_t most, Write write) {
  if (char* start = out.extend(most)) out.truncate(write(start) - out.data());
}

inline void write_delimited(TextWriter& out, int64_t number, Text bytes) {
  write_at_most(out, 2 * kMostVarintBytes + bytes.size, [&](char* to) {
    to = write_varint(write_wire_tag(to, number, WireType::Bytes), static_cast<uint64_t>(bytes.size));
    copy_bytes(to, bytes.data, bytes.size);
    return to + bytes.size;
  });
}

// T is as wide as an element, and signed if that is. Packed numbers have no tags.
template <typename T>
void write_numbers(TextWriter& out, const FieldCoding coding, const T* values, int64_t count) {
  write_at_most(out, count * 2 * kMostVarintBytes, [&](char* to) {
    for (int64_t i = 0; i < count; ++i) {
      if (!coding.is_packed) to = write_wire_tag(to, coding.number, coding.type);
      const T number = read_unaligned<T>(values + i);
      const auto bits = static_cast<uint64_t>(static_cast<int64_t>(number));
      if (coding.type == WireType::Varint) {
        to = write_varint(to, coding.is_zigzag ? bits << 1 ^ (0 - (bits >> 63)) : bits);
      } else {
        write_unaligned(to, number);
        to += sizeof number;
      }
    }
    return to;
  });
}

inline void write_values(Call& call, TextWriter& out, const FieldCoding& coding, const Tensor& values, int64_t first,
                         int64_t count) {
  switch (values.type()) {
    case Type::String:
      for (int64_t i = 0; i < count; ++i)
        write_delimited(out, coding.number, call.text(values.data<String>()[first + i]));
      return;
    case Type::Bool: return write_numbers(out, coding, values.data<uint8_t>() + first, count);
    case Type::I32: return write_numbers(out, coding, values.data<int32_t>() + first, count);
    case Type::U32:
    case Type::F32: return write_numbers(out, coding, values.data<uint32_t>() + first, count);
    default: return write_numbers(out, coding, values.data<uint64_t>() + first, count);
  }
}

// (i32 counts[n, fields], codings, each field's values[n, width]...) -> messages[n]
inline Status protobuf_encode(Call& call) {
  const int64_t fields = call.operands[0].size(1);
  TextWriter packed(call);
  return write_strings(call, [&](int64_t message, TextWriter& out) {
    for (int64_t field = 0; field < fields; ++field) {
      const FieldCoding& coding = call.operands[1].data<FieldCoding>()[field];
      const Tensor& values = call.operands[2 + coding.position];
      const int64_t count = call.operands[0].data<int32_t>()[message * fields + coding.position];
      if (count > values.size(1)) {
        return call.fail("field ", coding.number, " is to have ", count, " values, but there are ", values.size(1));
      }
      if (count > 0)
        write_values(call, coding.is_packed ? packed : out, coding, values, message * values.size(1), count);
      if (coding.is_packed && count != 0) {
        write_delimited(out, coding.number, packed.text());
        packed.clear();
      }
    }
    return packed.failed() ? call.out_of_memory() : kOk;
  });
}

}  // namespace
}  // namespace ingot::rt

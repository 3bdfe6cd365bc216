// A hash table as bytes that hold no address, so that it can be read-only data, or be saved and restored as it is.
//
//   TableHeader | reserved keys | slots | records
//
// Slots are probed linearly, and at most half are taken. A record is its two sizes, its key and its value, all
// unaligned. The bytes may come from a damaged file, so TableView checks every offset before it is used.
#pragma once

#include "runtime/text/text.h"

namespace ingot::rt {
namespace {

constexpr uint32_t kTableVersion = 1;

struct TableHeader {
  uint32_t version = kTableVersion;
  uint32_t is_initialized = 0;
  // A dense table has keys that may be vectors, and one or two that it reserves to mean "empty" and "deleted".
  // `dense_buckets` is the number that TensorFlow would have, which its export shows.
  uint32_t key_rank = 0, key_width = 1, reserved_count = 0, reserved_sizes[2] = {}, dense_buckets = 0;
  // Zero, or a power of two.
  uint32_t slot_count = 0;
  uint32_t entry_count = 0;
  // Of records that were removed or replaced.
  uint32_t dead_bytes = 0;
};

struct TableSlot {
  uint32_t hash;
  // One more than the record's offset among the records. Zero in a free slot.
  uint32_t record;
};

struct TableEntry {
  Text key, value;
};

constexpr int64_t kTableHeaderBytes = sizeof(TableHeader), kTableSlotBytes = sizeof(TableSlot), kTableRecordBytes = 8;

inline uint32_t table_hash(Text key) {
  const auto mix = [](uint64_t bits) { return bits *= 0x9e3779b97f4a7c15, bits ^ bits >> 32; };
  uint64_t hash = mix(static_cast<uint64_t>(key.size)), last = 0;
  for (int64_t at = 0; at + 8 < key.size; at += 8) hash = mix(hash ^ read_unaligned<uint64_t>(key.data + at));
  // Overlapping reads cover the rest without a loop.
  if (key.size >= 8) {
    last = read_unaligned<uint64_t>(key.data + key.size - 8);
  } else if (key.size >= 4) {
    last = uint64_t{read_unaligned<uint32_t>(key.data)} << 32 | read_unaligned<uint32_t>(key.data + key.size - 4);
  } else if (key.size > 0) {
    last = uint32_t{byte_at(key, 0)} << 16 | uint32_t{byte_at(key, key.size / 2)} << 8 | byte_at(key, key.size - 1);
  }
  return static_cast<uint32_t>(mix(mix(hash ^ last)));
}

// Reads a table. If it is damaged, or a part of it turns out to be, that part reads as empty.
class TableView {
 public:
  explicit TableView(Text bytes) : bytes_(bytes) {
    if (bytes.size >= kTableHeaderBytes) header = read_unaligned<TableHeader>(bytes.data);
    is_damaged = header.version != kTableVersion || records_at() > bytes.size || header.reserved_count > 2 ||
                 (header.slot_count & (header.slot_count - 1)) != 0;
    if (is_damaged) header = {};
  }

  int64_t slots_at() const { return kTableHeaderBytes + header.reserved_sizes[0] + header.reserved_sizes[1]; }
  int64_t records_at() const { return slots_at() + header.slot_count * kTableSlotBytes; }

  Text reserved_key(uint32_t index) const {
    return {bytes_.data + kTableHeaderBytes + (index ? header.reserved_sizes[0] : 0), header.reserved_sizes[index]};
  }

  bool is_reserved(Text key) const {
    for (uint32_t index = 0; index < header.reserved_count; ++index) {
      if (same_text(key, reserved_key(index))) return true;
    }
    return false;
  }

  uint32_t wrap(uint32_t index) const { return index & (header.slot_count - 1); }
  TableSlot slot(uint32_t index) const {
    return read_unaligned<TableSlot>(bytes_.data + slots_at() + index * kTableSlotBytes);
  }

  TableEntry entry(TableSlot slot) {
    const int64_t key_at = records_at() + slot.record - 1 + kTableRecordBytes;
    if (key_at <= bytes_.size) {
      const int64_t value_at = key_at + read_unaligned<uint32_t>(bytes_.data + key_at - 8);
      const int64_t end = value_at + read_unaligned<uint32_t>(bytes_.data + key_at - 4);
      if (end <= bytes_.size) return {text_between(bytes_, key_at, value_at), text_between(bytes_, value_at, end)};
    }
    is_damaged = true;
    return {{bytes_.data, 0}, {bytes_.data, 0}};
  }

  struct Search {
    bool found;
    // The key's slot, or the free one where it belongs.
    uint32_t index;
    Text value;
  };

  __attribute__((always_inline)) Search find(Text key, uint32_t hash) {
    for (uint32_t probes = 0; probes < header.slot_count; ++probes) {
      const uint32_t index = wrap(hash + probes);
      const TableSlot probed = slot(index);
      if (probed.record == 0) return {false, index, {}};
      if (probed.hash != hash) continue;
      const TableEntry candidate = entry(probed);
      // Field by field: GCC copies a whole Text with one load, which must wait for its two stores.
      if (same_text(candidate.key, key)) return {true, index, {candidate.value.data, candidate.value.size}};
    }
    is_damaged |= header.slot_count > 0;
    return {false, 0, {}};
  }

  TableHeader header;
  bool is_damaged;

 protected:
  Text bytes_;
};

inline Status fail_on_damaged_table(Call& call) {
  return call.fail("the table's restored state is damaged, or from a newer Ingot");
}

inline Status fail_on_reserved_key(Call& call) {
  return call.fail("a dense table's empty key or deleted key cannot be used as a key");
}

// The rows of a [rows, width] tensor as keys or values. Numbers and a lone string are their own bytes; each of
// several strings follows its 32-bit size.
class TableRows {
 public:
  TableRows(Call& call, const Tensor& tensor)
      : call_(call),
        data_(tensor.data<char>()),
        width_(tensor.size(1)),
        bytes_(width_ * element_size(tensor.type())),
        holds_strings_(tensor.type() == Type::String) {}

  __attribute__((always_inline)) Text encode(int64_t row, TextWriter& buffer) const {
    if (!holds_strings_) return {data_ + row * bytes_, bytes_};
    return width_ == 1 ? call_.text(*strings(row)) : join(call_, strings(row), width_, buffer);
  }

  __attribute__((always_inline)) Status decode(Text encoded, int64_t row) const {
    if (holds_strings_) {
      return width_ == 1 ? store_text(call_, *strings(row), encoded) : separate(call_, encoded, strings(row), width_);
    }
    if (encoded.size != bytes_) return fail_on_damaged_table(call_);
    set(row, encoded.data);
    return kOk;
  }

  void copy(int64_t row, const TableRows& source, int64_t source_row) const {
    set(row, source.data_ + source_row * bytes_);
  }

 private:
  String* strings(int64_t row) const { return reinterpret_cast<String*>(data_) + row * width_; }

  // The commonest size is worth a copy that is not a call.
  void set(int64_t row, const char* from) const {
    bytes_ == 8 ? write_unaligned(data_ + row * 8, read_unaligned<uint64_t>(from))
                : copy_bytes(data_ + row * bytes_, from, bytes_);
  }

  static Text join(const Call& call, const String* strings, int64_t count, TextWriter& buffer) {
    buffer.clear();
    for (int64_t i = 0; i < count; ++i) {
      const Text text = call.text(strings[i]);
      if (char* size = buffer.extend(4)) write_unaligned(size, static_cast<uint32_t>(text.size));
      buffer.add(text);
    }
    return buffer.text();
  }

  static Status separate(Call& call, Text encoded, String* strings, int64_t count) {
    for (int64_t i = 0; i < count; ++i) {
      const int64_t end = encoded.size < 4 ? 4 : int64_t{4} + read_unaligned<uint32_t>(encoded.data);
      if (end > encoded.size) return fail_on_damaged_table(call);
      if (const Status status = store_text(call, strings[i], text_between(encoded, 4, end))) return status;
      encoded = text_from(encoded, end);
    }
    return kOk;
  }

  Call& call_;
  char* data_;
  int64_t width_, bytes_;
  bool holds_strings_;
};

}  // namespace
}  // namespace ingot::rt

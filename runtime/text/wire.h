// The protobuf wire format.
#pragma once

#include "runtime/text/text.h"

namespace ingot::rt {
namespace {

enum class WireType : int64_t { Varint = 0, Fixed64 = 1, Bytes = 2, GroupStart = 3, GroupEnd = 4, Fixed32 = 5 };

constexpr int64_t kMostVarintBytes = 10;

struct WireField {
  int64_t number;
  WireType type;
  // The value: `bytes` for WireType::Bytes, else `bits`.
  uint64_t bits;
  Text bytes;
};

// Each read says whether the input was well formed.
class WireReader {
 public:
  explicit WireReader(Text message) : rest_(message) {}

  bool at_end() const { return rest_.size == 0; }

  // Reads a value of `field.type`. A group is skipped.
  __attribute__((always_inline)) bool read_value(WireField& field) {
    return field.type == WireType::GroupStart ? skip_group() : read_plain(field);
  }

  __attribute__((always_inline)) bool read_field(WireField& field) { return read_tag(field) && read_value(field); }

  __attribute__((always_inline)) bool read_varint(uint64_t& bits) {
    if (rest_.size > 0 && byte_at(rest_, 0) < 0x80) {
      bits = byte_at(rest_, 0);
      rest_ = text_from(rest_, 1);
      return true;
    }
    const int64_t most = rest_.size < kMostVarintBytes ? rest_.size : kMostVarintBytes;
    uint64_t sum = 0;
    for (int64_t i = 0; i < most; ++i) {
      const uint64_t byte = byte_at(rest_, i);
      sum |= (byte & 0x7f) << 7 * i;
      if (byte >= 0x80) continue;
      rest_ = text_from(rest_, i + 1);
      bits = sum;
      return true;
    }
    return false;
  }

 private:
  bool read_tag(WireField& field) {
    uint64_t tag = 0;
    if (!read_varint(tag)) return false;
    field.number = static_cast<uint32_t>(tag) >> 3;
    field.type = static_cast<WireType>(tag & 7);
    return field.number != 0;
  }

  bool read_bytes(uint64_t count, Text& bytes) {
    if (count > static_cast<uint64_t>(rest_.size)) return false;
    bytes = {rest_.data, static_cast<int64_t>(count)};
    rest_ = text_from(rest_, bytes.size);
    return true;
  }

  template <typename T>
  bool read_fixed(WireField& field) {
    if (!read_bytes(sizeof(T), field.bytes)) return false;
    field.bits = read_unaligned<T>(field.bytes.data);
    return true;
  }

  __attribute__((always_inline)) bool read_plain(WireField& field) {
    switch (field.type) {
      case WireType::Varint: return read_varint(field.bits);
      case WireType::Bytes: return read_varint(field.bits) && read_bytes(field.bits, field.bytes);
      case WireType::Fixed32: return read_fixed<uint32_t>(field);
      case WireType::Fixed64: return read_fixed<uint64_t>(field);
      default: return false;
    }
  }

  bool skip_group() {
    WireField inner{};
    for (int64_t depth = 1; depth > 0;) {
      if (!read_tag(inner)) return false;
      if (inner.type == WireType::GroupStart || inner.type == WireType::GroupEnd) {
        depth += inner.type == WireType::GroupStart ? 1 : -1;
      } else if (!read_plain(inner)) {
        return false;
      }
    }
    return true;
  }

  Text rest_;
};

// Gives `take` each value that a field of type `wanted` holds: one, several if packed, or none if its type is another.
// False if packed values are malformed.
template <typename Take>
__attribute__((always_inline)) inline bool for_each_wire_value(const WireField& field, WireType wanted, Take take) {
  if (field.type == wanted) take(field);
  if (field.type == wanted || field.type != WireType::Bytes) return true;
  WireField item{field.number, wanted, 0, {}};
  for (WireReader packed(field.bytes); !packed.at_end(); take(item)) {
    if (!(wanted == WireType::Varint ? packed.read_varint(item.bits) : packed.read_value(item))) return false;
  }
  return true;
}

// These return the end of what they wrote.
inline char* write_varint(char* to, uint64_t bits) {
  for (; bits >= 0x80; bits >>= 7) *to++ = static_cast<char>(bits | 0x80);
  *to = static_cast<char>(bits);
  return to + 1;
}

inline char* write_wire_tag(char* to, int64_t number, WireType type) {
  return write_varint(to, static_cast<uint64_t>(number << 3 | static_cast<int64_t>(type)));
}

// What the compiler keeps of a field's descriptor. The field's tensor gives the width and the signedness.
struct FieldCoding {
  int64_t number;
  WireType type;
  int64_t is_zigzag, is_repeated, is_packed;
  // Where the op lists the field.
  int64_t position;
};

}  // namespace
}  // namespace ingot::rt

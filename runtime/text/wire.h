// The protobuf wire format.
#pragma once

#include "runtime/text/text.h"

namespace ingot::rt {
namespace {

enum class WireType : int64_t { Varint = 0, Fixed64 = 1, Bytes = 2, GroupStart = 3, GroupEnd = 4, Fixed32 = 5 };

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
  bool read_value(WireField& field) { return field.type == WireType::GroupStart ? skip_group() : read_plain(field); }

  bool read_field(WireField& field) { return read_tag(field) && read_value(field); }

 private:
  bool read_varint(uint64_t& bits) {
    bits = 0;
    for (int64_t i = 0; i < rest_.size && i < 10; ++i) {
      bits |= uint64_t{byte_at(rest_, i) & 0x7fu} << 7 * i;
      if (byte_at(rest_, i) < 0x80) return rest_ = text_from(rest_, i + 1), true;
    }
    return false;
  }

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

  bool read_plain(WireField& field) {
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
bool for_each_wire_value(const WireField& field, WireType wanted, Take take) {
  if (field.type == wanted) take(field);
  if (field.type == wanted || field.type != WireType::Bytes) return true;
  WireField item{field.number, wanted, 0, {}};
  for (WireReader packed(field.bytes); !packed.at_end(); take(item)) {
    if (!packed.read_value(item)) return false;
  }
  return true;
}

inline void write_varint(TextWriter& out, uint64_t bits) {
  for (; bits >= 0x80; bits >>= 7) out.add(static_cast<char>(bits | 0x80));
  out.add(static_cast<char>(bits));
}

inline void write_wire_tag(TextWriter& out, int64_t number, WireType type) {
  write_varint(out, static_cast<uint64_t>(number << 3 | static_cast<int64_t>(type)));
}

inline void write_wire_bytes(TextWriter& out, Text bytes) {
  write_varint(out, static_cast<uint64_t>(bytes.size));
  out.add(bytes);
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

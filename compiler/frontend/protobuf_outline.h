// A look at a protobuf message without its schema, to tell formats apart. It works on one that is cut short too.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace ingot {

// Consumes the front of `bytes`. Empty if it ends first.
std::optional<uint64_t> take_varint(std::string_view& bytes);

struct WireField {
  uint64_t number = 0;
  bool is_delimited = false;
  // As much of it as there is. Empty for a varint.
  std::string_view payload;
  bool is_truncated = false;
};
// Consumes the front of `message`. Empty if no field starts there.
std::optional<WireField> take_field(std::string_view& message);

struct WireOutline {
  static constexpr int kFieldCount = 16;
  // By field number: the first that is length-delimited.
  std::string_view payload[kFieldCount];
  bool is_truncated = false;
};
WireOutline outline(std::string_view message);

}  // namespace ingot

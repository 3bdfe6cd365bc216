// A look at a protobuf message without its schema, to tell formats apart. It works on one that is cut short too.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace ingot {

// Consumes the front of `bytes`. Empty if it ends first.
std::optional<uint64_t> take_varint(std::string_view& bytes);

struct WireOutline {
  static constexpr int kFieldCount = 16;
  // By field number: the first that is length-delimited.
  std::string_view payload[kFieldCount];
  bool is_truncated = false;
};
WireOutline outline(std::string_view message);

}  // namespace ingot

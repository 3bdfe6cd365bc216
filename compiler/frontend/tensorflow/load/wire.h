// The byte-level encodings that graphs and checkpoints share.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "compiler/support/array.h"

namespace ingot::tf {

// These consume the front of `bytes`, and are empty if it ends first.
std::optional<uint64_t> take_varint(std::string_view& bytes);
std::optional<std::vector<uint64_t>> take_varints(std::string_view& bytes, int64_t count);

// Cuts `bytes` into the array's elements. False unless the lengths add up to all of it.
bool fill_strings(Array& array, const std::vector<uint64_t>& lengths, std::string_view bytes);

// Makes each true element of a bool array 1, after raw bytes were copied in.
void normalise_bools(Array& array);

// A look at a protobuf message without its schema, which works on one that is cut short too.
struct WireOutline {
  static constexpr int kFieldCount = 16;
  // By field number: the first that is length-delimited.
  std::string_view payload[kFieldCount];
  bool is_truncated = false;
};
WireOutline outline(std::string_view message);

// `crc` is that of the bytes before these.
uint32_t crc32c(std::string_view bytes, uint32_t crc = 0);
// The form in which checkpoints store one.
uint32_t mask_crc(uint32_t crc);

}  // namespace ingot::tf

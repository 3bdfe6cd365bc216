// The byte-level encodings that graphs and checkpoints share.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "compiler/frontend/protobuf_outline.h"
#include "compiler/support/array.h"

namespace ingot::tf {

// Consumes the front of `bytes`. Empty if it ends first.
std::optional<std::vector<uint64_t>> take_varints(std::string_view& bytes, int64_t count);

// Cuts `bytes` into the array's elements. False unless the lengths add up to all of it.
bool fill_strings(Array& array, const std::vector<uint64_t>& lengths, std::string_view bytes);

// Makes each true element of a bool array 1, after raw bytes were copied in.
void normalise_bools(Array& array);

// `crc` is that of the bytes before these.
uint32_t crc32c(std::string_view bytes, uint32_t crc = 0);
// Checkpoints store a CRC rotated and with a constant added.
uint32_t mask_crc(uint32_t crc);

}  // namespace ingot::tf

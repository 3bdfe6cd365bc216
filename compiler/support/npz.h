// NumPy's .npz files: a zip archive of named arrays.
#pragma once

#include <map>
#include <string>

#include "compiler/support/array.h"

namespace ingot {

// The most that one file may hold, unpacked.
constexpr int64_t kMaxNpzBytes = kMaxArrayBytes;

// Stored or deflated, in either byte order and either axis order. `S` and `U` arrays become strings, the latter in
// UTF-8, and two raw bytes (`V2`) are bfloat16. Throws UserError.
std::map<std::string, Array> read_npz(const std::string& path);

// All or nothing. Strings are written as `S`, which pads them with zero bytes. If one of NAME ends in a zero byte of
// its own, the array NAME:lengths is added, from which read_npz() restores it. Throws UserError.
void write_npz(const std::string& path, const std::map<std::string, Array>& arrays);

}  // namespace ingot

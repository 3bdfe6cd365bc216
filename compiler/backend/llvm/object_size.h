// How much of an object file a program loads.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace ingot {

// The code and constants in an object file of either back end. Absent if it is not one that LLVM can read.
std::optional<int64_t> loaded_bytes(const std::string& object_path);

}  // namespace ingot

// ONNX's numbers for element types.
#pragma once

#include <optional>
#include <string>

#include "compiler/support/dtype.h"

namespace ingot::onnx {

constexpr int64_t kFloat32 = 1, kUint4 = 21, kInt4 = 22;

// Empty for a type that Ingot lacks.
std::optional<DType> to_dtype(int64_t element_type);
// "float32", "float8e4m3fn"
std::string type_name(int64_t element_type);
constexpr bool has_four_bits(int64_t element_type) { return element_type == kUint4 || element_type == kInt4; }

}  // namespace ingot::onnx

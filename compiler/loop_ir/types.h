// Questions about the loop IR's types.
#pragma once

#include <string>

#include "compiler/loop_ir/loop_ir.h"

namespace ingot::loop {

constexpr bool is_float(Scalar scalar) { return scalar == Scalar::F32 || scalar == Scalar::F64; }
constexpr bool is_integer(Scalar scalar) { return scalar >= Scalar::I8 && scalar <= Scalar::U64; }
constexpr bool is_signed(Scalar scalar) { return scalar >= Scalar::I8 && scalar <= Scalar::I64; }

constexpr int bit_width(Scalar scalar) {
  constexpr int kBits[] = {8, 1, 8, 16, 32, 64, 8, 16, 32, 64, 32, 64};
  return kBits[static_cast<int>(scalar)];
}

// "f32", "i32x8", "const u8*"
std::string to_string(const Type& type);
// "dot_halves"
std::string to_string(DotFormat format);

}  // namespace ingot::loop

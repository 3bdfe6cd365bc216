// Arithmetic on quantised integers, in which `q` stands for `scale * (q - zero_point)`. It needs no floating point at
// run time: a real factor becomes a fixed-point multiplier, and a function of eight bits becomes a table.
#pragma once

#include <vector>

#include "compiler/ir/builder.h"

namespace ingot::tensor {

// The real number fraction * 2^(exponent - 31). The fraction's magnitude is at least 2^30, or it is 0.
struct Multiplier {
  int32_t fraction = 0;
  int exponent = 0;

  bool operator==(const Multiplier&) const = default;
};

// What is too small becomes 0. What is too large, or not a number, becomes about 2^30.
Multiplier to_multiplier(double real);

// Multiplies as TFLite does, and gives an i32. An i32 is rounded twice, by mul_high and then by round_shift. An i64,
// which is a sum over 16-bit inputs, is rounded once, and only 15 bits of the fraction count.
ir::Expr rescale(const ir::Expr& x, Multiplier multiplier);
// The same for an i32, with the multiplier as two i32 expressions.
ir::Expr rescale(const ir::Expr& x, const ir::Expr& fraction, const ir::Expr& exponent);
// The same with one multiplier, or with one for each channel.
ir::Expr rescale(ir::Builder& b, const ir::Expr& x, const std::vector<Multiplier>& multipliers,
                 const ir::Expr& channel);

// i32(x) - zero_point
ir::Expr centred(const ir::Expr& x, int32_t zero_point);
// Clamps an i32 to the limits of an integer type, and stays i32.
ir::Expr saturate(DType limits, const ir::Expr& x);

// formula(x) for each element. For 8-bit elements the formula is evaluated while compiling, into a table.
ir::Value* map_by_table(ir::Builder& b, ir::Value* tensor, FunctionRef<ir::Expr(const ir::Expr&)> formula);

}  // namespace ingot::tensor

// The fixed-point functions that define TFLite's integer softmax, logistic, tanh and square roots. They follow the
// algorithms of gemmlowp step by step, because the last bit of a result depends on every rounding.
//
// All take and give i32. "Qn" is a number with n integer bits and 31 - n fraction bits.
#pragma once

#include "compiler/ir/expr.h"

namespace ingot::tflite {

// How far a number that is not negative can be shifted left before it overflows: 31 for 0.
ir::Expr headroom(const ir::Expr& x);

// Each takes Q`integer_bits`, with at most 5 of them, and gives Q0. The first takes no positive number.
ir::Expr exp_of_negative(const ir::Expr& x, int integer_bits);
ir::Expr fixed_logistic(const ir::Expr& x, int integer_bits);
ir::Expr fixed_tanh(const ir::Expr& x, int integer_bits);
// From Q12, at least 1, to Q5.
ir::Expr fixed_log(const ir::Expr& x);

// The real number fraction * 2^(exponent - 31).
struct Scaled {
  ir::Expr fraction, exponent;
};
// 1 / x, for a positive Q`integer_bits`.
Scaled reciprocal(const ir::Expr& x, int integer_bits);
// 1 / sqrt(x), for an integer. 0 counts as 1.
Scaled reciprocal_root(const ir::Expr& x);

}  // namespace ingot::tflite

// Guesses of sizes, for choosing between equally correct strategies.
#pragma once

#include "compiler/ir/expr.h"

namespace ingot::ir {

constexpr int64_t kTypicalSize = 64;

// The value of a uniform i64 expression if every unknown in it were `unknown`, or its bound if that is less.
int64_t estimate(const Expr& size, int64_t unknown = kTypicalSize);
double estimate_count(const Exprs& shape, int64_t unknown = kTypicalSize);

}  // namespace ingot::ir

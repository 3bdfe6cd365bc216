// Proves inequalities between i64 expressions. "False" means "not proved".
#pragma once

#include "compiler/ir/expr.h"

namespace ingot::ir {

bool prove_not_negative(const Expr& expr);
bool prove_less(const Expr& a, const Expr& b);
bool prove_less_equal(const Expr& a, const Expr& b);
inline bool prove_in_range(const Expr& position, const Expr& extent) {
  return prove_not_negative(position) && prove_less(position, extent);
}

}  // namespace ingot::ir

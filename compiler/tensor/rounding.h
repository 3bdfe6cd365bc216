// Float arithmetic that decides an integer, and so must round exactly as the framework's does.
#pragma once

#include "compiler/ir/expr.h"

namespace ingot::tensor {

// A product that cannot become part of a fused multiply-add: the maximum keeps it apart from what is added next.
inline ir::Expr rounded_product(const ir::Expr& a, const ir::Expr& b) {
  return ir::maximum(a * b, ir::from_bits(a.dtype(), lowest_bits(a.dtype())));
}

inline ir::Expr round_down(const ir::Expr& x) { return ir::unary(ir::ExprKind::Floor, x); }
inline ir::Expr round_up(const ir::Expr& x) { return ir::unary(ir::ExprKind::Ceil, x); }
inline ir::Expr round_half_even(const ir::Expr& x) { return ir::unary(ir::ExprKind::Round, x); }

inline ir::Expr round_half_up(const ir::Expr& x) {
  return ir::select(ir::equal(x - round_down(x), 0.5), round_up(x), round_half_even(x));
}

inline ir::Expr round_half_away(const ir::Expr& x) {
  return ir::select(ir::less(x, 0), -round_half_up(-x), round_half_up(x));
}

}  // namespace ingot::tensor

// The parts of a Reduce expression.
#pragma once

#include "compiler/ir/axes.h"

namespace ingot::ir {

inline Reducer reducer_of(const Expr& reduction) { return static_cast<Reducer>(reduction.number()); }
// Each is an Inner.
inline Exprs reduced_axes(const Expr& reduction) { return axes_from(reduction.args(), 1); }

inline Exprs reduced_extents(const Expr& reduction) {
  Exprs extents = reduced_axes(reduction);
  for (Expr& axis : extents) axis = axis.arg(0);
  return extents;
}

// A sum of products of two factors, as in a matrix product or a convolution.
inline bool is_product(const Expr& expr) {
  return expr.is(ExprKind::Reduce) && reducer_of(expr) == Reducer::Sum && expr.arg(0).is(ExprKind::Mul) &&
         expr.arg(0).args().size() == 2;
}

}  // namespace ingot::ir

// How a scatter or an assignment joins the element that is there with an update.
#pragma once

#include "compiler/ir/expr.h"

namespace ingot::tensor {

using Merge = ir::Expr (*)(const ir::Expr& old, const ir::Expr& update);

namespace merges {

using ir::Expr;

inline Expr replace(const Expr&, const Expr& update) { return update; }
inline Expr add(const Expr& old, const Expr& update) {
  return old.dtype() == DType::Bool ? old | update : old + update;
}
inline Expr subtract(const Expr& old, const Expr& update) { return old - update; }
inline Expr multiply(const Expr& old, const Expr& update) { return old * update; }
inline Expr divide(const Expr& old, const Expr& update) { return apply(ir::ExprKind::Div, {old, update}); }
// A NaN among the updates is passed over.
inline Expr keep_least(const Expr& old, const Expr& update) { return select(less(update, old), update, old); }
inline Expr keep_greatest(const Expr& old, const Expr& update) { return select(less(old, update), update, old); }

}  // namespace merges
}  // namespace ingot::tensor

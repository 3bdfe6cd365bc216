// The sums that gradients of parameters are made of. `term` gets a position in `shape`.
#pragma once

#include "compiler/ir/builder.h"

namespace ingot::tf {

inline ir::Value* sum_all(ir::Builder& b, const ir::Shape& shape, FunctionRef<ir::Expr(const ir::Exprs&)> term) {
  const ir::Exprs k = ir::inner_indices(b.resolve(shape));
  return b.scalar(ir::reduce(ir::Reducer::Sum, k, term(k)));
}

// Over all axes but one.
inline ir::Value* sum_by_channel(ir::Builder& b, const ir::Shape& shape, int axis,
                                 FunctionRef<ir::Expr(const ir::Exprs&)> term) {
  return b.compute({shape[axis]}, [&](const ir::Exprs& channel) {
    const ir::Exprs k = ir::inner_indices(b.resolve(ir::remove_axis(shape, axis)));
    return ir::reduce(ir::Reducer::Sum, k, term(ir::insert_axis(k, axis, channel[0])));
  });
}

}  // namespace ingot::tf

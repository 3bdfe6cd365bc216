// Axes and shapes: checking them, and giving a tensor another shape.
#pragma once

#include "compiler/tensor/checker.h"

namespace ingot::tensor {

// items[position], where the position may be known only at run time.
ir::Expr pick(const ir::Exprs& items, const ir::Expr& position);

// These fail outside [-rank, rank), and count a negative axis from the end.
int normalize_axis(Checker& checker, int64_t axis, int rank);
ir::Expr normalize_axis(Checker& checker, const ir::Expr& axis, int rank);
ir::Values for_each_axis(Checker& checker, const ir::Expr& axis, int rank, FunctionRef<ir::Values(int)> each);
// For each axis of the rank, whether it is among `axes`. Fails if one is out of range or repeated.
ir::Exprs flag_axes(Checker& checker, const ir::Exprs& axes, int rank);

void require_min_rank(Checker& checker, const ir::Value* tensor, int rank);
// Returns the shape to go on with. `what` names the two: "the operands".
ir::Shape require_same_shape(Checker& checker, const ir::Shape& a, const ir::Shape& b, std::string_view what);
// Requires integers in [0, limit), unless `unused` holds at run time.
void require_indices(Checker& checker, ir::Value* indices, const ir::Expr& limit, const ir::Expr& unused = {});

ir::Value* flatten(ir::Builder& b, ir::Value* tensor);
// One size may be -1, and is then inferred. Fails unless the number of elements stays the same.
ir::Value* reshape(Checker& checker, ir::Value* tensor, ir::Exprs shape);

}  // namespace ingot::tensor

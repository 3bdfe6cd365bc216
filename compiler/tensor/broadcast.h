// Broadcasting, by NumPy's rule.
#pragma once

#include "compiler/tensor/checker.h"

namespace ingot::tensor {

ir::Shape broadcast_shapes(Checker& checker, const ir::Shape& a, const ir::Shape& b);
// The position in an operand of `shape` that is read for `position` in a result of shape `result`.
ir::Exprs broadcast_position(const ir::Builder& b, const ir::Shape& shape, const ir::Shape& result,
                             const ir::Exprs& position);
ir::Value* broadcast_to(ir::Builder& b, ir::Value* tensor, const ir::Shape& shape);

// `formula` gets one element of each operand.
ir::Value* map_broadcast(Checker& checker, const ir::Values& operands, FunctionRef<ir::Expr(const ir::Exprs&)> formula);

}  // namespace ingot::tensor

// Tensors made from a few scalars.
#pragma once

#include "compiler/tensor/checker.h"

namespace ingot::tensor {

// start, start + step, ... short of `limit`. Integers are given as i64. The step must not be 0 or lead away from the
// limit.
ir::Value* range(Checker& checker, DType dtype, const ir::Expr& start, const ir::Expr& limit, const ir::Expr& step);
// Adds an axis of `depth`, which holds `on` at the position that `hot` names, and `off` elsewhere.
ir::Value* one_hot(ir::Builder& b, ir::Value* hot, int axis, const ir::Expr& depth, const ir::Expr& on,
                   const ir::Expr& off);

}  // namespace ingot::tensor

// Small kernels that passes add.
#pragma once

#include "compiler/ir/builder.h"

namespace ingot::passes {

// The same element, loaded from a new tensor that has one axis for each of `axes` that `operand` uses.
ir::Expr tabulate(ir::Builder& builder, const ir::Expr& operand, ir::Exprs axes);

// The largest absolute value in a float32 tensor, or NaN if it has one.
ir::Expr largest_size(ir::Builder& builder, ir::Value* tensor);

}  // namespace ingot::passes

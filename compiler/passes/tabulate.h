// Stores an operand of a reduction as a tensor of its own.
#pragma once

#include "compiler/ir/builder.h"

namespace ingot::passes {

// The same element, loaded from a new tensor that has one axis for each of `axes` that `operand` uses.
ir::Expr tabulate(ir::Builder& builder, const ir::Expr& operand, ir::Exprs axes);

}  // namespace ingot::passes

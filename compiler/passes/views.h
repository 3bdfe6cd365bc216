// Loads that only rearrange a tensor, and so can be traced to its source for nothing.
#pragma once

#include "compiler/ir/expr.h"

namespace ingot::passes {

// Whether it is a load whose every index is a sum of positions times strides.
bool is_affine_load(const ir::Expr& expr);
// `read` loads from a Reshape. Gives the same element of the tensor that was reshaped, or null if that takes a
// division.
ir::Expr look_through_reshape(const ir::Expr& read);

}  // namespace ingot::passes

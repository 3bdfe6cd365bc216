// The gradient of an op that is linear in an input, derived from the op's own formulas. The two then cannot disagree
// about a rounding or an edge.
#pragma once

#include "compiler/frontend/tensorflow/op_context.h"

namespace ingot::tf {

// The gradient of the input of `forward`, which has type `input`, given that of its result.
// `forward` may use computes, reshapes and concats, in which the input's elements are only cast, selected, scaled and
// added.
ir::Value* apply_adjoint(OpContext& ctx, const ir::Type& input, ir::Value* result_gradient,
                         FunctionRef<ir::Value*(ir::Value*)> forward);

}  // namespace ingot::tf

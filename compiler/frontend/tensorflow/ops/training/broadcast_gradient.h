// The gradient of broadcasting is three ops: BroadcastGradientArgs lists axes, Sum reduces them, and Reshape gives the
// operand's shape back. With free sizes, the number of axes is known only at run time.
//
// Each function imports its op and returns true if it has such an operand, and otherwise leaves it to the caller.
#pragma once

#include "compiler/frontend/tensorflow/op_table.h"

namespace ingot::tf {

bool import_sum_over_open_axes(OpContext& ctx);
// For the DynamicStitch with which the gradient of such a Sum finds its shape with `keep_dims`.
bool import_shape_of_open_sum(OpContext& ctx);
// For the only ops that can take the result of such a Sum without `keep_dims`: Reshape, Shape and Neg.
bool import_unranked_reshape(OpContext& ctx);
bool import_unranked_shape(OpContext& ctx);
ImportOp also_unranked(const ImportOp& elementwise);

// Whether the graph takes that input modulo a constant of at most `limit`. Unlike the formula, the graph still says so
// once the value has left a branch.
bool is_wrapped_below(OpContext& op, int input, int64_t limit);

}  // namespace ingot::tf

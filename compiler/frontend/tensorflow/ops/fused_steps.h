// The steps that TensorFlow's optimiser appends to a convolution or a matrix product, in the attribute `fused_ops`.
#pragma once

#include "compiler/frontend/tensorflow/ops/common.h"

namespace ingot::tf {

// `sums` has its channels last. The steps' operands start at input 2, and `addend` gives one that is laid out as the
// node's result is.
ir::Value* apply_fused_ops(OpContext& ctx, ir::Value* sums, FunctionRef<ir::Value*(int index)> addend);

}  // namespace ingot::tf

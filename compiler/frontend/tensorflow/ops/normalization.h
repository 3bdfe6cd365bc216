// Batch normalisation with given statistics, which fused convolutions share.
#pragma once

#include "compiler/frontend/tensorflow/ops/common.h"

namespace ingot::tf {

// Vectors of one type, with an element for each channel.
struct BatchNorm {
  ir::Value *scale, *offset, *mean, *variance;
  double epsilon;
};

// Checks the vectors, and gives x * factor + shift along `axis`, in the vectors' type.
ir::Value* normalize_batch(OpContext& ctx, ir::Value* x, int axis, const BatchNorm& norm);
// Fails unless the tensor is a vector of this length.
void require_channels(OpContext& ctx, const ir::Value* vector, const ir::Expr& channels);

}  // namespace ingot::tf

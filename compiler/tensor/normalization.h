// Batch and local response normalisation.
#pragma once

#include "compiler/tensor/checker.h"

namespace ingot::tensor {

// Vectors of one type, with an element for each channel.
struct BatchNorm {
  ir::Value *scale, *offset, *mean, *variance;
  double epsilon;
};

// Checks the vectors, and gives x * factor + shift along `axis`, in the vectors' type.
ir::Value* normalize_batch(Checker& checker, ir::Value* x, int axis, const BatchNorm& norm);
// Fails unless the tensor is a vector of this length.
void require_channels(Checker& checker, const ir::Value* vector, const ir::Expr& channels);
// scale / sqrt(variance + epsilon)
ir::Value* scale_factors(ir::Builder& b, const BatchNorm& norm);

// Divides by (bias + alpha * s) ^ beta, where s is the sum of squares over the channels nearby.
struct LocalResponse {
  // How many channels on each side count.
  ir::Expr before, after;
  double bias, alpha, beta;
};
// The channels are last.
ir::Value* normalize_local_response(ir::Builder& b, ir::Value* x, const LocalResponse& norm);

}  // namespace ingot::tensor

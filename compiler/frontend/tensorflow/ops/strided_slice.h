// The subscripts of the strided slice ops.
#pragma once

#include "compiler/frontend/tensorflow/op_context.h"
#include "compiler/tensor/slices.h"

namespace ingot::tf {

// Reads the node's masks, and its first four inputs: the tensor, begin, end and strides.
StridedSlice read_strided_slice(OpContext& ctx);

}  // namespace ingot::tf

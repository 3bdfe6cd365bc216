// Matrix products.
#pragma once

#include "compiler/tensor/checker.h"

namespace ingot::tensor {

// Multiplies the matrices in the last two axes, and broadcasts the axes before them.
ir::Value* matmul(Checker& checker, ir::Value* x, ir::Value* y, bool transpose_x = false, bool transpose_y = false);

}  // namespace ingot::tensor

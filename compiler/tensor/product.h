// Matrix products.
#pragma once

#include "compiler/tensor/checker.h"
#include "compiler/tensor/factor.h"

namespace ingot::tensor {

// Multiplies the matrices in the last two axes, and broadcasts the axes before them.
ir::Value* matmul(Checker& checker, ir::Value* x, ir::Value* y, bool transpose_x = false, bool transpose_y = false);
// The same, in the factors' type of sum.
ir::Value* sum_products(Checker& checker, const Factor& first, const Factor& second, bool transpose_x,
                        bool transpose_y);

}  // namespace ingot::tensor

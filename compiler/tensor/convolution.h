// Convolutions and their transposes, channels last. Results are in the type to accumulate in.
#pragma once

#include "compiler/tensor/window.h"

namespace ingot::tensor {

// The filter is [taps..., channels of a group, outputs].
ir::Value* convolve(ir::Builder& b, ir::Value* image, ir::Value* filter, const Window& window, const ir::Expr& groups);
// The filter is [taps..., channels, multiplier].
ir::Value* convolve_depthwise(ir::Builder& b, ir::Value* image, ir::Value* filter, const Window& window);
// The transpose of convolve(): spreads `values` over an image of this shape. `forward` slides over that image, and its
// numbers of windows are the sizes of `values`. The filter is as convolve() takes it.
ir::Value* convolve_transposed(ir::Builder& b, ir::Value* values, ir::Value* filter, const Window& forward,
                               const ir::Expr& groups, const ir::Shape& shape);

}  // namespace ingot::tensor

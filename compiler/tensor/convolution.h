// Convolutions and their transposes, channels last. Results are in the factors' type of sum.
#pragma once

#include "compiler/tensor/factor.h"
#include "compiler/tensor/window.h"

namespace ingot::tensor {

// The filter is [taps..., channels of a group, outputs].
ir::Value* convolve(ir::Builder& b, const Factor& image, const Factor& filter, const Window& window,
                    const ir::Expr& groups);
// The filter is [taps..., channels, multiplier].
ir::Value* convolve_depthwise(ir::Builder& b, const Factor& image, const Factor& filter, const Window& window);
// The transpose of convolve(): spreads `values` over an image of this shape. `forward` slides over that image, and its
// numbers of windows are the sizes of `values`. The filter is as convolve() takes it. With `multiplies_gaps`, a tap
// that reaches no value multiplies a zero, which gives NaN if its weight is not finite.
ir::Value* convolve_transposed(ir::Builder& b, const Factor& values, const Factor& filter, const Window& forward,
                               const ir::Expr& groups, const ir::Shape& shape, bool multiplies_gaps = false);

}  // namespace ingot::tensor

// The attributes that convolutions and pools share: strides, dilations and padding.
#pragma once

#include "compiler/frontend/onnx/ops/common.h"
#include "compiler/tensor/window.h"

namespace ingot::onnx {

// An attribute with `count` numbers of at least `least`. They are all `least` if it is left out.
ir::Exprs spatial_ints(OpContext& ctx, std::string_view name, size_t count, int64_t least);
// 'strides', 'dilations', 'auto_pad' and 'pads', for a window of these sizes. The two paddings are always filled in.
WindowSpec read_window(OpContext& ctx, const ir::Exprs& taps);

}  // namespace ingot::onnx

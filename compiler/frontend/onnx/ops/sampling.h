// Reading an image between its pixels, at positions that are data.
#pragma once

#include "compiler/ir/builder.h"

namespace ingot::onnx {

// The i64 positions along one axis that a sample reads, and their weights.
struct Taps {
  ir::Exprs positions, weights;
};

// For a float position, where the centre of pixel n is at n.
Taps nearest_taps(const ir::Expr& point);
Taps linear_taps(const ir::Expr& point);
Taps cubic_taps(const ir::Expr& point);

// The weighted sum of `element` over all combinations of one tap an axis.
ir::Expr blend(const std::vector<Taps>& axes, FunctionRef<ir::Expr(const ir::Exprs& position)> element);
// The widened element, or 0 outside the tensor.
ir::Expr read_or_zero(ir::Value* tensor, const ir::Exprs& position);

}  // namespace ingot::onnx

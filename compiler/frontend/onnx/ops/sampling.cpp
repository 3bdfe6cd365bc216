// A sample is one unrolled formula over its taps.
#include "compiler/frontend/onnx/ops/sampling.h"

#include "compiler/tensor/resize.h"
#include "compiler/tensor/rounding.h"
#include "compiler/tensor/types.h"

namespace ingot::onnx {

using namespace ir;

using namespace tensor;

namespace {

// Far enough outside any image, and safe to do arithmetic on.
Expr whole_position(const Expr& x) { return clamp(cast(DType::I64, x), -kMaxSize, kMaxSize); }

Expr blend_from(const std::vector<Taps>& axes, const Exprs& position, FunctionRef<Expr(const Exprs&)> element) {
  if (position.size() == axes.size()) return element(position);
  const Taps& taps = axes[position.size()];
  Expr sum;
  for (size_t n = 0; n < taps.positions.size(); ++n) {
    const Expr term = blend_from(axes, join_axes({position, {taps.positions[n]}}), element) * taps.weights[n];
    sum = sum ? sum + term : term;
  }
  return sum;
}

}  // namespace

Taps nearest_taps(const Expr& point) { return {{whole_position(round_half_even(point))}, {one(point.dtype())}}; }

Taps linear_taps(const Expr& point) {
  const Expr low = whole_position(round_down(point)), part = point - round_down(point);
  return {{low, low + 1}, {1 - part, part}};
}

Taps cubic_taps(const Expr& point) {
  const Expr low = whole_position(round_down(point)), part = point - round_down(point);
  Taps taps;
  for (int step = -1; step <= 2; ++step) {
    taps.positions.push_back(low + step);
    taps.weights.push_back(cubic(unary(ExprKind::Abs, part - step), -0.75));
  }
  return taps;
}

Expr blend(const std::vector<Taps>& axes, FunctionRef<Expr(const Exprs&)> element) {
  return blend_from(axes, {}, element);
}

Expr read_or_zero(Value* tensor, const Exprs& position) {
  Expr is_inside = boolean(true);
  for (int axis = 0; axis < tensor->rank(); ++axis)
    is_inside = is_inside & in_range(position[axis], tensor->size(axis));
  return widen(when(is_inside, load(tensor, position), zero(tensor->dtype())));
}

}  // namespace ingot::onnx

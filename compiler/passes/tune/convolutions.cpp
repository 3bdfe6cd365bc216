#include "compiler/passes/tune/convolutions.h"

#include <algorithm>

#include "compiler/ir/polynomial.h"
#include "compiler/ir/reductions.h"
#include "compiler/ir/walk.h"

namespace ingot::passes {

using namespace ir;

namespace {

int64_t slope_of(const Expr& position, const Expr& axis) {
  const std::optional<Linear> linear = axis.is_constant() ? std::nullopt : split_linear(position, axis);
  return linear ? linear->slope.as_int().value_or(0) : 0;
}

// The last axis along which a step of the tap is a whole number of the result's steps.
std::optional<Window> find_window(const Expr& pixel, const Expr& tap, const Exprs& axes) {
  const auto moved = std::ranges::find_if(pixel.args(), [&](const Expr& at) { return uses_axis(at, tap); });
  const int64_t tap_step = moved == pixel.args().end() ? 0 : slope_of(*moved, tap);
  for (int axis = static_cast<int>(axes.size()) - 2; axis >= 0 && tap_step > 0; --axis) {
    const int64_t step = slope_of(*moved, axes[axis]);
    if (step <= 0 || tap_step % step != 0) continue;
    const int64_t dilation = tap_step / step;
    if (!uses_axis(replace(pixel, axes[axis], axes[axis] - tap * dilation), tap)) return Window{axis, tap, dilation};
  }
  return {};
}

std::optional<Convolution> match_factors(const Expr& sum, const Expr& pixel, const Expr& weight, const Exprs& axes) {
  if (!pixel.is(ExprKind::Load) || !weight.is(ExprKind::Load) || !weight.value()->constant) return {};
  const Exprs inner = reduced_axes(sum);
  const auto is_used = [&](const Expr& axis) { return uses_axis(weight, axis); };
  if (weight.index_mask() != axes.back().index_mask() || !std::ranges::all_of(inner, is_used) ||
      mentions(weight.args(), [](const Value*) { return true; }) || uses_axis(pixel, axes.back()) ||
      pixel.args().empty() || slope_of(pixel.args().back(), inner.back()) != 1)
    return {};
  Convolution convolution{sum, pixel, weight, inner.back()};
  for (size_t n = 0; n + 1 < inner.size(); ++n) {
    const std::optional<Window> window = find_window(pixel, inner[n], axes);
    if (!window || convolution.reach(window->axis) > 0) return {};
    convolution.windows.push_back(*window);
  }
  return convolution;
}

}  // namespace

int64_t Convolution::taps() const {
  int64_t count = 1;
  for (const Window& window : windows) count *= window.taps();
  return count;
}

int64_t Convolution::reach(int axis) const {
  const auto window = std::ranges::find(windows, axis, &Window::axis);
  return window == windows.end() ? 0 : window->reach();
}

Expr Convolution::pixel_at(const Exprs& position) const {
  return transform(pixel, [&](const Expr& expr, auto) {
    if (expr.is(ExprKind::Inner)) return expr == channel ? position.back() : Expr(0);
    return expr.is(ExprKind::Index) ? position[expr.number()] : Expr();
  });
}

Exprs unguarded_reductions(const Exprs& formulas) {
  return collect(formulas,
                 [](const Expr& e) { return e.is(ExprKind::Reduce) || (e.is(ExprKind::When) && e.has_reduce()); });
}

std::optional<Convolution> find_convolution(const Shape& domain, const Expr& sum) {
  if (domain.size() < 2 || domain.back().as_int().value_or(0) < 2) return {};
  if (!is_product(sum) || sum.dtype() != DType::F32) return {};
  if (reduced_axes(sum).size() < 2 || !static_shape(reduced_extents(sum))) return {};
  const Exprs& factors = sum.arg(0).args();
  const std::optional<Convolution> found = match_factors(sum, factors[0], factors[1], indices(domain));
  return found ? found : match_factors(sum, factors[1], factors[0], indices(domain));
}

}  // namespace ingot::passes

// The geometry of sliding windows.
#include "compiler/tensor/window.h"

namespace ingot::tensor {

using namespace ir;

namespace {

void pad_to_same(WindowAxis& axis, bool rounds_up) {
  axis.output = ceil_div(axis.input, axis.stride);
  if (axis.span().as_int() == 1) {
    axis.before = 0;
    return;
  }
  const Expr total = maximum((axis.output - 1) * axis.stride + axis.span() - axis.input, 0);
  axis.before = (rounds_up ? total + 1 : total) / 2;
  axis.is_padded = true;
}

void pad_by(Checker& checker, WindowAxis& axis, const Expr& before, const Expr& after) {
  const Expr padded = axis.input + before + after;
  const Expr room = padded - axis.span() + axis.stride;
  // A window that is only a little too large gives an empty result, as in TensorFlow.
  checker.require(greater(room, -axis.stride), "a window of {} does not fit a size of {}", {axis.span(), padded});
  axis.output = axis.stride.as_int() == 1 ? room : maximum(room / axis.stride, 0);
  axis.before = before;
  axis.is_padded = (before + after).as_int() != 0;
  if (axis.is_padded) require_size(checker, axis.output, "the result's size");
}

}  // namespace

Shape Window::taps() const {
  Shape sizes;
  for (const WindowAxis& axis : axes) sizes.push_back(axis.taps);
  return sizes;
}

Shape Window::output_shape(const Expr& batch, const Shape& channels) const {
  Shape shape = {batch};
  for (const WindowAxis& axis : axes) shape.push_back(axis.output);
  return join_axes({shape, channels});
}

Exprs Window::source(const Exprs& position, const Exprs& tap, const Expr& channel) const {
  Exprs covered = {position[0]};
  for (size_t n = 0; n < axes.size(); ++n) {
    covered.push_back(position[n + 1] * axes[n].stride + tap[n] * axes[n].dilation - axes[n].before);
  }
  covered.push_back(channel);
  return covered;
}

Expr Window::is_inside(const Exprs& source) const {
  Expr inside = boolean(true);
  for (size_t n = 0; n < axes.size(); ++n) {
    if (axes[n].is_padded) inside = inside & in_range(source[n + 1], axes[n].input);
  }
  return inside;
}

Expr Window::read(Value* image, const Exprs& position, const Exprs& tap, const Expr& channel,
                  const Expr& padding) const {
  const Exprs covered = source(position, tap, channel);
  return when(is_inside(covered), load(image, covered), padding);
}

Window slide_window(Checker& checker, const Shape& image, const WindowSpec& spec) {
  const Builder& b = checker.builder();
  Window window;
  for (size_t n = 0; n < spec.taps.size(); ++n) {
    checker.require(greater(spec.taps[n], 0) & greater(spec.strides[n], 0),
                    "windows and strides must be positive, not {} and {}", {spec.taps[n], spec.strides[n]});
    WindowAxis axis{b.resolve(image[n + 1]), b.resolve(spec.taps[n]), spec.strides[n], spec.dilations[n]};
    if (spec.padding == WindowPadding::Explicit) {
      pad_by(checker, axis, spec.before[n], spec.after[n]);
    } else if (spec.padding == WindowPadding::Valid) {
      pad_by(checker, axis, 0, 0);
    } else {
      pad_to_same(axis, spec.padding == WindowPadding::SameLower);
    }
    window.axes.push_back(axis);
  }
  return window;
}

}  // namespace ingot::tensor

#include "compiler/passes/tune/winograd_steps.h"

#include "compiler/ir/axes.h"

namespace ingot::passes {

using namespace ir;

namespace {

Value* product_over(Builder& b, const Shape& shape, const Expr& depth,
                    FunctionRef<Expr(const Exprs&, const Expr&)> term) {
  const Exprs k = inner_indices({depth});
  return b.compute(shape, [&](const Exprs& i) { return reduce(Reducer::Sum, k, term(i, k[0])); });
}

// `items` with two in place of the one at `axis`.
Exprs split_at(const Exprs& items, int axis, const Expr& first, const Expr& second) {
  return join_axes({axes_between(items, 0, axis), {first, second}, axes_from(items, axis + 1)});
}

// In both forms, a patch that overhangs repeats the last pixel, which reaches only results that are not kept.
WinogradBand convolve_squares(Builder& b, const Convolution& convolution, const WinogradMethod& method, Value* input,
                              Value* filter, Value* output, const Block& block) {
  const int64_t m = method.size, side = method.side();
  const Expr &items = block.shape[0], &height = block.shape[1], &width = block.shape[2], &outputs = block.shape[3];
  const Expr down = ceil_div(height, m), across = ceil_div(width, m), channels = convolution.channels();
  Value* rows = product_over(b, {items, down, side, width + 2, channels}, side, [&](const Exprs& i, const Expr& k) {
    const Expr row = block.start[1] + minimum(i[1] * m + k, height + 1);
    return load(input, {i[2], k}) * convolution.pixel_at({block.start[0] + i[0], row, i[3], i[4]});
  });
  Value* patches =
      product_over(b, {side, side, items, down, across, channels}, side, [&](const Exprs& i, const Expr& k) {
        return load(input, {i[1], k}) * load(rows, {i[2], i[3], i[0], minimum(i[4] * m + k, width + 1), i[5]});
      });
  Value* products =
      product_over(b, {side, side, items, down, across, outputs}, channels, [&](const Exprs& i, const Expr& k) {
        return load(patches, with_axis(i, 5, k)) * load(filter, {i[0], i[1], k, i[5]});
      });
  Value* columns = product_over(b, {items, down, side, across, m, outputs}, side, [&](const Exprs& i, const Expr& k) {
    return load(output, {i[4], k}) * load(products, {i[2], k, i[0], i[1], i[3], i[5]});
  });
  columns = b.reshape(columns, {items, down, side, across * m, outputs});
  const Exprs i = indices(block.shape), k = inner_indices({side});
  const Expr term = load(output, {i[1] % m, k[0]}) * load(columns, {i[0], i[1] / m, k[0], i[2], i[3]});
  return {reduce(Reducer::Sum, k, term), rows};
}

// With a dilation, pixels that are that far apart form a sequence of their own. Which one is a pixel's phase.
WinogradBand convolve_lines(Builder& b, const Convolution& convolution, const WinogradMethod& method, Value* input,
                            Value* filter, Value* output, const Block& block) {
  const Window& line = method.windows[0];
  const int axis = line.axis, last = static_cast<int>(block.shape.size()) - 1;
  const int64_t m = method.size, side = method.side(), phases = line.dilation;
  const Expr count = ceil_div(block.shape[axis], m * phases);
  Shape image = with_axis(block.shape, last, convolution.channels());
  for (const Window& window : convolution.windows) image[window.axis] = image[window.axis] + window.reach();

  // These two have a point first, and a patch and a phase in place of the axis.
  const Shape patch_shape = join_axes({{side}, split_at(image, axis, count + method.groups() - 1, phases)});
  Value* patches = product_over(b, patch_shape, side, [&](const Exprs& i, const Expr& k) {
    Exprs at = remove_axis(axes_from(i, 1), axis);
    at[axis] = minimum((i[axis + 1] * m + k) * phases + at[axis], image[axis] - 1);
    for (int n = 0; n < last; ++n) at[n] = at[n] + block.start[n];
    return load(input, {i[0], k}) * convolution.pixel_at(at);
  });
  Value* products = b.compute(join_axes({{side}, split_at(block.shape, axis, count, phases)}), [&](const Exprs& i) {
    const Exprs k = inner_indices(axes_between(filter->shape(), 1, filter->rank() - 1));
    Exprs at = with_axis(i, last + 2, k.back());
    at[axis + 1] = at[axis + 1] + k[0];
    auto tap = k.begin() + 1;
    for (const Window& window : convolution.windows) {
      Expr& moved = at[window.axis + 1 + (window.axis > axis)];
      if (window.axis != axis) moved = moved + *tap++ * window.dilation;
    }
    return reduce(Reducer::Sum, k, load(patches, at) * load(filter, join_axes({{i[0]}, k, {i.back()}})));
  });
  const Exprs i = indices(block.shape), k = inner_indices({side});
  const Exprs at = join_axes({k, split_at(i, axis, i[axis] / (m * phases), i[axis] % phases)});
  return {reduce(Reducer::Sum, k, load(output, {i[axis] / phases % m, k[0]}) * load(products, at)), patches};
}

}  // namespace

Expr WinogradMethod::patches(const Shape& shape) const {
  Shape counts = remove_axis(shape, static_cast<int>(shape.size()) - 1);
  for (const Window& window : windows)
    counts[window.axis] = ceil_div(counts[window.axis], size * window.dilation) * window.dilation;
  return product(counts);
}

int64_t WinogradMethod::input_work() const { return side() * side() * (is_square() ? side() + size : 1); }

// The last step loads a vector for each multiply-add, so it counts twice.
int64_t WinogradMethod::output_work() const { return side() * size * (is_square() ? side() + 2 * size : 2); }

WinogradBand convolve_band(Builder& b, const Convolution& convolution, const WinogradMethod& method,
                           const WinogradMatrices& matrices, Value* filter, const Block& block) {
  const auto convolve = method.is_square() ? convolve_squares : convolve_lines;
  Value* input = b.constant(matrices.input);
  return convolve(b, convolution, method, input, filter, b.constant(matrices.output), block);
}

}  // namespace ingot::passes

// Each convolution is one sum over a window and the input channels.
#include "compiler/tensor/convolution.h"

#include <cmath>
#include <utility>

#include "compiler/interpreter/fold.h"
#include "compiler/tensor/elementwise.h"
#include "compiler/tensor/shapes.h"

namespace ingot::tensor {

using namespace ir;

namespace {

// A transposed convolution splits each axis of its padded result into cells of `stride` phases. A phase meets only
// every stride-th tap, so its cells are an ordinary convolution with stride 1. Phases that meet equally many taps share
// one, as extra output channels. The others cannot join it with weights of zero, which would turn an infinity into NaN.
struct Phases {
  Exprs first, count;
  Window cells;
};

Expr first_cell(const WindowAxis& axis) { return axis.before.is_constant() ? axis.before / axis.stride : Expr(0); }

std::vector<Phases> group_phases(const Window& forward) {
  std::vector<Phases> groups(1);
  for (const WindowAxis& axis : forward.axes) {
    std::vector<Phases> longer;
    const auto add = [&](const Expr& first, const Expr& count, const Expr& taps) {
      WindowAxis cells{.input = axis.output, .taps = taps, .stride = 1, .dilation = axis.dilation, .is_padded = true};
      cells.before = cells.span() - 1 - first_cell(axis);
      cells.output = ceil_div(axis.input + axis.before, axis.stride) - first_cell(axis);
      for (const Phases& group : groups) {
        longer.push_back({join_axes({group.first, {first}}), join_axes({group.count, {count}}), group.cells});
        longer.back().cells.axes.push_back(cells);
      }
    };
    const Expr left_over = axis.taps % axis.stride;
    if (!left_over.is_zero()) add(0, left_over, axis.taps / axis.stride + 1);
    add(left_over, axis.stride - left_over, axis.taps / axis.stride);
    groups = std::move(longer);
  }
  return groups;
}

// Makes the stride of an axis 1, by putting zeros between the values.
Value* spread(Builder& b, const Factor& factor, int number, WindowAxis& axis) {
  Value* values = factor.tensor;
  const Expr stride = std::exchange(axis.stride, 1);
  axis.output = maximum((axis.output - 1) * stride + 1, 0);
  return b.compute(with_axis(values->shape(), number, axis.output), [&](const Exprs& i) {
    return select(equal(i[number] % stride, 0), load(values, with_axis(i, number, i[number] / stride)),
                  factor.filler());
  });
}

// The fast way. It multiplies weights by padding, so they must be finite.
Value* transpose_by_phases(Builder& b, Factor values, const Factor& filter, Window forward, const Expr& groups,
                           const Shape& shape) {
  const int count = static_cast<int>(forward.axes.size());
  for (int n = 0; n < count; ++n) {
    WindowAxis& axis = forward.axes[n];
    const bool has_plain_phases = axis.dilation.as_int() == 1 && axis.taps.is_constant();
    if (!has_plain_phases && axis.stride.as_int() != 1) values.tensor = spread(b, values, n + 1, axis);
  }
  const Expr depth = b.resolve(filter.tensor->size(-1)) / groups;
  const Expr outputs = b.resolve(filter.tensor->size(-2));
  const auto channels_of = [&](const Phases& phases) { return join_axes({{groups}, phases.count, {outputs}}); };

  const std::vector<Phases> parts = group_phases(forward);
  Values cells;
  for (const Phases& phases : parts) {
    const Shape taps = phases.cells.taps(), channels = channels_of(phases);
    Value* weights = b.compute(join_axes({taps, {depth}, channels}), [&](const Exprs& i) {
      Exprs tap;
      for (int n = 0; n < count; ++n) {
        tap.push_back((taps[n] - 1 - i[n]) * forward.axes[n].stride + phases.first[n] + i[count + 2 + n]);
      }
      return load(filter.tensor, join_axes({tap, {i.back(), i[count + 1] * depth + i[count]}}));
    });
    weights = b.reshape(weights, join_axes({taps, {depth, product(channels)}}));
    cells.push_back(convolve(b, values, filter.with(weights), phases.cells, groups));
  }

  return b.compute(shape, [&](const Exprs& i) {
    const bool is_grouped = groups.as_int() != 1;
    Expr element;
    for (size_t part = 0; part < parts.size(); ++part) {
      Exprs cell = {i[0]}, channel = {is_grouped ? i.back() / outputs : Expr(0)};
      Expr is_here = boolean(true);
      for (int n = 0; n < count; ++n) {
        const WindowAxis& axis = forward.axes[n];
        const Expr padded = i[n + 1] + axis.before;
        cell.push_back(padded / axis.stride - first_cell(axis));
        channel.push_back(padded % axis.stride - parts[part].first[n]);
        is_here = is_here & in_range(channel.back(), parts[part].count[n]);
      }
      channel.push_back(is_grouped ? i.back() % outputs : i.back());
      const Expr own = load(cells[part], join_axes({cell, {flatten_index(channel, channels_of(parts[part]))}}));
      element = element ? when(is_here, own, element) : own;
    }
    return element;
  });
}

// The slow way, which is exact for weights that are not finite.
Value* transpose_tap_by_tap(Builder& b, const Factor& values, const Factor& filter, const Window& forward,
                            const Expr& groups, const Shape& shape, bool multiplies_gaps) {
  const Expr depth = b.resolve(filter.tensor->size(-1)) / groups;
  const Expr outputs = b.resolve(filter.tensor->size(-2));
  return b.compute(shape, [&](const Exprs& i) {
    const Exprs k = inner_indices(join_axes({forward.taps(), {depth}}));
    Exprs source = {i[0]};
    Expr is_reached = boolean(true);
    for (size_t n = 0; n < forward.axes.size(); ++n) {
      const WindowAxis& axis = forward.axes[n];
      const Expr start = i[n + 1] + axis.before - k[n] * axis.dilation;
      source.push_back(start / axis.stride);
      is_reached = is_reached & equal(start % axis.stride, 0) & in_range(source.back(), axis.output);
    }
    source.push_back(i.back() / outputs * depth + k.back());
    const Expr weight = load(
        filter.tensor, join_axes({axes_between(k, 0, filter.tensor->rank() - 2), {i.back() % outputs, source.back()}}));
    const Expr term = values.widen(load(values.tensor, source)) * filter.widen(weight);
    const Expr nothing = zero(term.dtype());
    const Expr gap = multiplies_gaps ? filter.widen(weight) * nothing : nothing;
    return reduce(Reducer::Sum, k, when(is_reached, term, gap));
  });
}

// A constant, if the tensor is one.
Expr all_finite(Builder& b, Value* tensor) {
  if (!is_float(tensor->dtype())) return boolean(true);
  if (const auto known = tensor->constant ? tensor->constant : evaluate_constant(tensor)) {
    for (int64_t n = 0; n < known->size(); ++n) {
      if (!std::isfinite(known->double_at(n))) return boolean(false);
    }
    return boolean(true);
  }
  Value* flat = flatten(b, tensor);
  const Exprs k = inner_indices(flat->shape());
  const Expr faults = reduce(Reducer::Max, k, select(is_finite(load(flat, k)), zero(DType::F32), one(DType::F32)));
  return less(load(b.scalar(faults)), 1);
}

// The widened element that a tap covers, or 0 in the padding.
Expr read_tap(const Factor& image, const Window& window, const Exprs& position, const Exprs& tap, const Expr& channel) {
  if (!is_integer(image.sum_type))
    return image.widen(window.read(image.tensor, position, tap, channel, image.filler()));
  const Exprs source = window.source(position, tap, channel);
  return when(window.is_inside(source), image.widen(load(image.tensor, source)), zero(image.sum_type));
}

}  // namespace

Value* convolve_depthwise(Builder& b, const Factor& image, const Factor& filter, const Window& window) {
  const Expr multiplier = b.resolve(filter.tensor->size(-1));
  const Expr channels = b.resolve(image.tensor->size(-1)) * multiplier;
  Value* weights = b.reshape(filter.tensor, join_axes({window.taps(), {channels}}));
  return b.compute(window.output_shape(image.tensor->size(0), {channels}), [&](const Exprs& i) {
    const Exprs tap = inner_indices(window.taps());
    const Expr element = read_tap(image, window, i, tap, i.back() / multiplier);
    return reduce(Reducer::Sum, tap, element * filter.widen(load(weights, join_axes({tap, {i.back()}}))));
  });
}

Value* convolve(Builder& b, const Factor& image, const Factor& filter, const Window& window, const Expr& groups) {
  const Expr depth = b.resolve(filter.tensor->size(-2));
  const Expr outputs = b.resolve(filter.tensor->size(-1));
  const bool is_grouped = groups.as_int() != 1;
  if (is_grouped && depth.as_int() == 1) {
    Value* by_channel = b.reshape(filter.tensor, join_axes({window.taps(), {groups, outputs / groups}}));
    return convolve_depthwise(b, image, filter.with(by_channel), window);
  }
  const Shape channels = is_grouped ? Shape{groups, outputs / groups} : Shape{outputs};
  Value* sums = b.compute(window.output_shape(image.tensor->size(0), channels), [&](const Exprs& i) {
    const Exprs k = inner_indices(join_axes({window.taps(), {depth}}));
    const Expr group = is_grouped ? i[i.size() - 2] : Expr(0);
    const Expr element = read_tap(image, window, i, k, group * depth + k.back());
    const Expr weight = load(filter.tensor, join_axes({k, {group * channels.back() + i.back()}}));
    return reduce(Reducer::Sum, k, element * filter.widen(weight));
  });
  return is_grouped ? b.reshape(sums, window.output_shape(image.tensor->size(0), {outputs})) : sums;
}

Value* convolve_transposed(Builder& b, const Factor& values, const Factor& filter, const Window& forward,
                           const Expr& groups, const Shape& shape, bool multiplies_gaps) {
  return b.branch(
      all_finite(b, filter.tensor),
      [&] { return Values{transpose_by_phases(b, values, filter, forward, groups, shape)}; },
      [&] { return Values{transpose_tap_by_tap(b, values, filter, forward, groups, shape, multiplies_gaps)}; })[0];
}

}  // namespace ingot::tensor

// Convolutions and their transposes. Each becomes one sum over a window and the input channels, channels last.
#include <utility>

#include "compiler/frontend/tensorflow/ops/fused_steps.h"
#include "compiler/frontend/tensorflow/ops/window.h"

namespace ingot::tf {

using namespace ir;

namespace {

constexpr TypeSet kConvolvable = kFloats | type_set(DType::I32);

// The results of these are in the type to accumulate in.

// The filter is [taps..., channels, multiplier].
Value* convolve_depthwise(Builder& b, Value* image, Value* filter, const Window& window) {
  const Expr multiplier = b.resolve(filter->size(-1));
  const Expr channels = b.resolve(image->size(-1)) * multiplier;
  Value* weights = b.reshape(filter, join_axes({window.taps(), {channels}}));
  return b.compute(window.output_shape(image->size(0), {channels}), [&](const Exprs& i) {
    const Exprs tap = inner_indices(window.taps());
    const Expr element = window.read(image, i, tap, i.back() / multiplier, zero(image->dtype()));
    return reduce(Reducer::Sum, tap, widen(element) * widen(load(weights, join_axes({tap, {i.back()}}))));
  });
}

// The filter is [taps..., channels of a group, outputs].
Value* convolve(Builder& b, Value* image, Value* filter, const Window& window, const Expr& groups) {
  const Expr depth = b.resolve(filter->size(-2));
  const Expr outputs = b.resolve(filter->size(-1));
  const bool is_grouped = groups.as_int() != 1;
  if (is_grouped && depth.as_int() == 1) {
    Value* by_channel = b.reshape(filter, join_axes({window.taps(), {groups, outputs / groups}}));
    return convolve_depthwise(b, image, by_channel, window);
  }
  const Shape channels = is_grouped ? Shape{groups, outputs / groups} : Shape{outputs};
  Value* sums = b.compute(window.output_shape(image->size(0), channels), [&](const Exprs& i) {
    const Exprs k = inner_indices(join_axes({window.taps(), {depth}}));
    const Expr group = is_grouped ? i[i.size() - 2] : Expr(0);
    const Expr element = window.read(image, i, k, group * depth + k.back(), zero(image->dtype()));
    const Expr weight = load(filter, join_axes({k, {group * channels.back() + i.back()}}));
    return reduce(Reducer::Sum, k, widen(element) * widen(weight));
  });
  return is_grouped ? b.reshape(sums, window.output_shape(image->size(0), {outputs})) : sums;
}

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
Value* spread(Builder& b, Value* values, int number, WindowAxis& axis) {
  const Expr stride = std::exchange(axis.stride, 1);
  axis.output = maximum((axis.output - 1) * stride + 1, 0);
  return b.compute(with_axis(values->shape(), number, axis.output), [&](const Exprs& i) {
    return select(equal(i[number] % stride, 0), load(values, with_axis(i, number, i[number] / stride)),
                  zero(values->dtype()));
  });
}

// The transpose of convolve(), for an image of this shape.
Value* convolve_transposed(Builder& b, Value* values, Value* filter, Window forward, const Expr& groups,
                           const Shape& shape) {
  const int count = static_cast<int>(forward.axes.size());
  for (int n = 0; n < count; ++n) {
    WindowAxis& axis = forward.axes[n];
    const bool has_plain_phases = axis.dilation.as_int() == 1 && axis.taps.is_constant();
    if (!has_plain_phases && axis.stride.as_int() != 1) values = spread(b, values, n + 1, axis);
  }
  const Expr depth = b.resolve(filter->size(-1)) / groups;
  const Expr outputs = b.resolve(filter->size(-2));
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
      return load(filter, join_axes({tap, {i.back(), i[count + 1] * depth + i[count]}}));
    });
    weights = b.reshape(weights, join_axes({taps, {depth, product(channels)}}));
    cells.push_back(convolve(b, values, weights, phases.cells, groups));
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

Window filter_window(OpContext& ctx, const Layout& layout, const Shape& image, Value* filter) {
  const Exprs strides = layout.spatial_attr("strides");
  const Exprs dilations = layout.spatial_attr("dilations", true);
  return slide_window(ctx, layout, image, axes_between(filter->shape(), 0, layout.rank() - 2), strides, dilations);
}

// A filter with fewer input channels than the image implies groups.
Expr count_groups(OpContext& ctx, const Expr& image_channels, Value* filter) {
  Builder& b = ctx.builder();
  const Expr channels = b.resolve(image_channels);
  const Expr depth = b.resolve(filter->size(-2));
  ctx.require(greater(depth, 0) & greater(filter->size(-1), 0), "the filter has no elements");
  if (channels == depth) return 1;
  if (!channels.is_constant() && depth.is_constant()) {
    // A free number of groups would slow down the usual case, where the size just could not be inferred.
    ctx.require(equal(channels, depth),
                "the image has {} channels and the filter {}; a grouped convolution needs a fixed number of channels",
                {channels, depth});
    return 1;
  }
  ctx.require(greater(channels, 0) & equal(channels % depth, 0),
              "the image has {} channels, which is no multiple of the filter's {}", {channels, depth});
  const Expr groups = channels / depth;
  ctx.require(equal(filter->size(-1) % groups, 0), "{} output channels do not divide into {} groups",
              {filter->size(-1), groups});
  return groups;
}

enum class Filter { Dense, Depthwise };

Value* filter_input(OpContext& ctx, const Layout& layout, const Value* image) {
  if (ctx.node().get<std::string>("filter_format", "HWIO") != "HWIO") {
    ctx.refuse("only filter_format 'HWIO' is supported", "export the graph before it is optimised for a GPU");
  }
  ctx.input_of_rank(1, layout.rank());
  return typed_input(ctx, 1, type_set(image->dtype()));
}

ImportOp convolution(int rank, Filter kind) {
  return [=](OpContext& ctx) {
    Builder& b = ctx.builder();
    const Layout layout(ctx, rank);
    Value* image = layout.input(0, kConvolvable);
    Value* filter = filter_input(ctx, layout, image);
    const Window window = filter_window(ctx, layout, image->shape(), filter);
    Value* sums = nullptr;
    if (kind == Filter::Depthwise) {
      ctx.require_equal(image->size(-1), filter->size(-2), "the channels of image and filter");
      sums = convolve_depthwise(b, image, filter, window);
    } else {
      sums = convolve(b, image, filter, window, count_groups(ctx, image->size(-1), filter));
    }
    sums = apply_fused_ops(ctx, sums, [&](int index) { return layout.input(index, kConvolvable); });
    layout.set_output(0, cast_tensor(b, image->dtype(), sums));
  };
}

// Input 0 is either the sizes of the result or, in the other version of the op, a tensor of that shape.
enum class Target { Sizes, Tensor };

ImportOp transposed_convolution(int rank, Filter kind, Target target) {
  return [=](OpContext& ctx) {
    Builder& b = ctx.builder();
    const Layout layout(ctx, rank);
    Value* values = layout.input(2, kConvolvable);
    Value* filter = filter_input(ctx, layout, values);
    Shape shape = target == Target::Sizes ? ctx.input_sizes(0) : ctx.input_shape(0);
    shape = rank == 4 && shape.size() == 2 ? join_axes({{values->size(0)}, shape, {filter->size(-2)}})
                                           : layout.reorder(shape, "the result's shape");
    Expr groups;
    if (kind == Filter::Depthwise) {
      if (layout.spatial_attr("dilations", true) != Exprs(2, Expr(1))) {
        ctx.refuse("TensorFlow documents 'dilations' for this op, but its kernel ignores them",
                   "export the model without them, or put zeros between the filter's taps");
      }
      groups = ctx.require_equal(shape.back(), filter->size(-2), "the channels of result and filter");
      filter = b.reshape(filter, {filter->size(0), filter->size(1), 1, groups * filter->size(-1)});
    } else {
      groups = count_groups(ctx, shape.back(), filter);
    }
    Window window = filter_window(ctx, layout, b.resolve(shape), filter);
    require_same_shape(ctx, values->shape(), window.output_shape(shape[0], {filter->size(-1)}),
                       "the input and the convolution of the result");
    for (int n = 0; n + 2 < rank; ++n) window.axes[n].output = b.resolve(values->size(n + 1));
    Value* sums = convolve_transposed(b, values, filter, window, groups, b.resolve(shape));
    layout.set_output(0, cast_tensor(b, values->dtype(), sums));
  };
}

// TensorFlow 1's optimize_for_inference joins these steps.
void import_padded_convolution(OpContext& ctx) {
  Value* image = ctx.input(0);
  const int last = ctx.input_count() - 1;
  if (ctx.node().op == "FusedResizeAndPadConv2D") {
    const Attrs attrs = {{"align_corners", {ctx.node().get<bool>("resize_align_corners", false)}}};
    image = cast_tensor(ctx.builder(), image->dtype(), ctx.import_as("ResizeBilinear", ctx.inputs(0, 2), attrs));
  }
  image = ctx.import_as("MirrorPad", {image, ctx.input(last - 1)});
  ctx.set_output(0, ctx.import_as("Conv2D", {image, ctx.input(last)}));
}

void import_dilation(OpContext& ctx) {
  Builder& b = ctx.builder();
  const Layout layout(ctx, 4);
  Value* image = layout.input(0, kReals);
  ctx.input_of_rank(1, 3);
  Value* filter = typed_input(ctx, 1, type_set(image->dtype()));
  const Expr channels = ctx.require_equal(image->size(3), filter->size(2), "the channels of image and filter");
  const Exprs strides = layout.spatial_attr("strides");
  const Window window =
      slide_window(ctx, layout, image->shape(), remove_axis(filter->shape(), 2), strides, layout.spatial_attr("rates"));
  ctx.set_output(0, b.compute(window.output_shape(image->size(0), {channels}), [&](const Exprs& i) {
    const Exprs tap = inner_indices(window.taps());
    const Exprs source = window.source(i, tap, i[3]);
    const Expr sum = load(image, source) + load(filter, {tap[0], tap[1], i[3]});
    return reduce(Reducer::Max, tap,
                  when(window.is_inside(source), sum, from_bits(sum.dtype(), lowest_bits(sum.dtype()))));
  }));
}

}  // namespace

void add_convolution_ops(OpTable& table) {
  table.begin_family("Convolution");
  const OpNotes grouped{.limits = "Groups need a number of channels that is known at compile time."};
  const std::string infinite = " An infinite weight can give NaN where TensorFlow does not, or the reverse.";
  const OpNotes transposed{grouped.limits + infinite};
  table.add({"Conv2D", "_FusedConv2D"}, convolution(4, Filter::Dense), grouped);
  table.add({"Conv3D"}, convolution(5, Filter::Dense), grouped);
  table.add({"DepthwiseConv2dNative", "_FusedDepthwiseConv2dNative"}, convolution(4, Filter::Depthwise));
  table.add({"Conv2DBackpropInput"}, transposed_convolution(4, Filter::Dense, Target::Sizes), transposed);
  table.add({"Conv2DBackpropInputV2"}, transposed_convolution(4, Filter::Dense, Target::Tensor), transposed);
  table.add({"Conv3DBackpropInput"}, transposed_convolution(5, Filter::Dense, Target::Tensor), transposed);
  table.add({"Conv3DBackpropInputV2"}, transposed_convolution(5, Filter::Dense, Target::Sizes), transposed);
  table.add({"DepthwiseConv2dNativeBackpropInput"}, transposed_convolution(4, Filter::Depthwise, Target::Sizes),
            {"No dilations." + infinite});
  table.add(
      {"FusedPadConv2D", "FusedResizeAndPadConv2D"}, import_padded_convolution,
      {.limits = "Gives the result of the separate ops. TensorFlow's kernel does so only for a batch's first image."});
  table.add({"Dilation2D"}, import_dilation, {kKeepsNan});
}

}  // namespace ingot::tf

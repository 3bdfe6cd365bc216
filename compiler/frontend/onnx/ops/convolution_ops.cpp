// Convolutions: plain, integer, transposed and deformable.

#include "compiler/frontend/onnx/ops/sampling.h"
#include "compiler/frontend/onnx/ops/window_attributes.h"
#include "compiler/frontend/onnx/quantized.h"
#include "compiler/tensor/convolution.h"
#include "compiler/tensor/normalization.h"

namespace ingot::onnx {

using namespace ir;

namespace {

// [outputs, inputs, taps...] as [taps..., inputs, outputs].
Value* taps_first(Builder& b, Value* filter) {
  Ints order;
  for (int axis = 2; axis < filter->rank(); ++axis) order.push_back(axis);
  order.insert(order.end(), {1, 0});
  return transpose(b, filter, order);
}

// The window of the filter in input 1.
WindowSpec filter_window(OpContext& ctx) {
  require_min_rank(ctx, ctx.input(0), 3);
  ctx.input_of_rank(1, ctx.input(0)->rank());
  Exprs taps = axes_from(ctx.input_shape(1), 2);
  if (ctx.has("kernel_shape"))
    taps = require_same_shape(ctx, taps, to_shape(ctx.get<Ints>("kernel_shape")), "the filter and 'kernel_shape'");
  return read_window(ctx, taps);
}

// The filter's first axis must divide into them.
Expr read_groups(OpContext& ctx) {
  const Expr groups = require_size(ctx, ctx.get<int64_t>("group", 1), "'group'"), channels = ctx.input(1)->size(0);
  ctx.require(greater(groups, 0) & equal(channels % groups, 0), "{} channels do not divide into {} groups",
              {channels, groups});
  return groups;
}

// Takes the operands in ONNX's layout, and gives sums with the channels last.
Value* convolution_sums(OpContext& ctx, const Factor& image, const Factor& filter) {
  Builder& b = ctx.builder();
  const WindowSpec spec = filter_window(ctx);
  const Expr groups = read_groups(ctx);
  ctx.require_equal(image.tensor->size(1), filter.tensor->size(1) * groups, "the channels of image and filter");
  Value* pixels = channels_last(ctx, image.tensor);
  return convolve(b, image.with(pixels), filter.with(taps_first(b, filter.tensor)),
                  slide_window(ctx, pixels->shape(), spec), groups);
}

// Adds the bias, if there is one, to sums with the channels last, and gives them the type and layout of input 0.
void finish(OpContext& ctx, Value* sums, int bias_input) {
  Builder& b = ctx.builder();
  if (ctx.has_input(bias_input)) {
    Value* bias = typed_input(ctx, bias_input, kFloats);
    require_channels(ctx, bias, sums->size(-1));
    sums = b.compute(sums->shape(),
                     [&](const Exprs& i) { return load(sums, i) + cast(sums->dtype(), load(bias, {i.back()})); });
  }
  ctx.set_output(0, channels_first(ctx, cast_tensor(b, ctx.input(0)->dtype(), sums)));
}

void import_conv(OpContext& ctx) {
  typed_inputs(ctx, 0, 2, kFloats);
  const Factors factors = choose_factors(ctx, 0);
  finish(ctx, factors.rescale(ctx.builder(), convolution_sums(ctx, factors.first, factors.second)), 2);
}

void import_conv_integer(OpContext& ctx) {
  const Factor image = integer_factor(ctx, 0, 2, 1);
  ctx.set_output(0, channels_first(ctx, convolution_sums(ctx, image, integer_factor(ctx, 1, 3, 0))));
}

void import_conv_transpose(OpContext& ctx) {
  Builder& b = ctx.builder();
  Value* filter = typed_inputs(ctx, 0, 2, kFloats)[1];
  const WindowSpec spec = filter_window(ctx);
  const Expr groups = read_groups(ctx);
  const Shape from = ctx.input_shape(0);
  ctx.require_equal(from[1], filter->size(0), "the channels of image and filter");
  const size_t count = spec.taps.size();
  const Exprs extra = spatial_ints(ctx, "output_padding", count, 0);
  Ints wanted = ctx.get<Ints>("output_shape", {});
  if (wanted.size() == count + 2) wanted.erase(wanted.begin(), wanted.begin() + 2);
  if (!wanted.empty() && wanted.size() != count) ctx.fail("'output_shape' must have a size for each spatial axis");

  Window forward;
  Shape shape = {from[0]};
  for (size_t n = 0; n < count; ++n) {
    ctx.require(greater(spec.taps[n], 0), "the filter has no elements");
    WindowAxis axis{{}, spec.taps[n], spec.strides[n], spec.dilations[n], spec.before[n], from[n + 2], true};
    const Expr full = (axis.output - 1) * axis.stride + axis.span() + extra[n];
    axis.input = full - spec.before[n] - spec.after[n];
    if (!wanted.empty() || spec.padding != WindowPadding::Explicit) {
      axis.input = wanted.empty() ? minimum(axis.output * axis.stride, full) : Expr(wanted[n]);
      const Expr cut = maximum(full - axis.input, 0);
      axis.before = spec.padding == WindowPadding::Same ? cut / 2 : cut - cut / 2;
    }
    shape.push_back(axis.input = require_size(ctx, axis.input, "the result's size"));
    forward.axes.push_back(axis);
  }
  shape.push_back(require_size(ctx, filter->size(1) * groups, "the result's channels"));
  Value* values = channels_last(ctx, ctx.input(0));
  finish(ctx, convolve_transposed(b, values, taps_first(b, filter), forward, groups, b.resolve(shape)), 2);
}

// Each tap reads between pixels, at an offset that is data. The samples are gathered first, as rows of patches.
void import_deform_conv(OpContext& ctx) {
  Builder& b = ctx.builder();
  const Values given = typed_inputs(ctx, 0, 3, kFloats);
  const WindowSpec spec = filter_window(ctx);
  const Expr groups = read_groups(ctx);
  Value* image = channels_last(ctx, given[0]);
  const Expr channels =
      ctx.require_equal(image->size(-1), given[1]->size(1) * groups, "the channels of image and filter");
  const Expr offset_groups = require_size(ctx, ctx.get<int64_t>("offset_group", 1), "'offset_group'");
  ctx.require(greater(offset_groups, 0) & equal(channels % offset_groups, 0),
              "{} channels do not divide into {} groups", {channels, offset_groups});
  const Window window = slide_window(ctx, image->shape(), spec);
  const int count = image->rank() - 2;
  const Expr taps = product(spec.taps);
  const Shape places = window.output_shape(image->size(0), {});
  require_same_shape(ctx, given[2]->shape(), insert_axis(places, 1, offset_groups * taps * count),
                     "the offsets and the windows");
  Value* mask = ctx.has_input(4) ? typed_input(ctx, 4, type_set(image->dtype())) : nullptr;
  if (mask)
    require_same_shape(ctx, mask->shape(), insert_axis(places, 1, offset_groups * taps), "the mask and the windows");

  Value* patches = b.compute(join_axes({places, {channels, taps}}), [&](const Exprs& i) {
    const Exprs place = axes_between(i, 0, count + 1);
    const Expr &channel = i[count + 1], tap = channel / (channels / offset_groups) * taps + i.back();
    const Exprs grid = window.source(place, unflatten_index(i.back(), spec.taps), channel);
    std::vector<Taps> neighbours;
    for (int n = 0; n < count; ++n) {
      const Expr offset = widen(load(given[2], insert_axis(place, 1, tap * count + n)));
      neighbours.push_back(linear_taps(cast(offset.dtype(), grid[n + 1]) + offset));
    }
    const Expr sample =
        blend(neighbours, [&](const Exprs& at) { return read_or_zero(image, join_axes({{i[0]}, at, {channel}})); });
    return mask ? sample * widen(load(mask, insert_axis(place, 1, tap))) : sample;
  });
  // What is left is a convolution with one tap.
  const Exprs ones(count, Expr(1));
  Value* rows = b.reshape(patches, join_axes({places, {channels * taps}}));
  Value* filter = b.reshape(given[1], join_axes({{given[1]->size(0), given[1]->size(1) * taps}, ones}));
  finish(ctx, convolve(b, rows, taps_first(b, filter), slide_window(ctx, rows->shape(), {ones, ones, ones}), groups),
         3);
}

// Adds each column of patches back into the image that it could have come from.
void import_col2im(OpContext& ctx) {
  Builder& b = ctx.builder();
  Value* columns = typed_input(ctx, 0, kReals, 3);
  const Shape sizes = require_short(ctx, ctx.input_sizes(1)), taps = ctx.input_sizes(2);
  if (sizes.size() != taps.size() || sizes.empty() || sizes.size() > 4)
    ctx.fail("the image and the block must both have from 1 to 4 sizes");
  const Window window = slide_window(ctx, join_axes({{0}, sizes}), read_window(ctx, taps));
  const Shape places = axes_from(window.output_shape(0, {}), 1);
  const Expr batch = columns->size(0), channels = columns->size(1) / product(taps);
  Value* patches = reshape(ctx, columns, join_axes({{batch, channels}, taps, places}));
  const int count = static_cast<int>(sizes.size());
  Value* blank = b.fill(join_axes({{batch, channels}, sizes}), zero(columns->dtype()));
  ctx.set_output(0, b.update(blank, patches->shape(), [&](const Exprs& i, Value* so_far) {
    const Exprs source = window.source(insert_axis(axes_from(i, count + 2), 0, i[0]), axes_from(i, 2), i[1]);
    const Exprs position = insert_axis(remove_axis(source, count + 1), 1, i[1]);
    return Write{position, load(so_far, position) + load(patches, i), window.is_inside(source)};
  }));
}

}  // namespace

void add_convolution_ops(OpTable& table) {
  table.begin_family("Convolution");
  table.add({"Conv"}, import_conv);
  table.add({"ConvInteger"}, import_conv_integer);
  table.add({"ConvTranspose"}, import_conv_transpose);
  table.add({"DeformConv"}, import_deform_conv, {"At most 3 spatial axes."});
  table.add({"Col2Im"}, import_col2im, {"At most 4 spatial axes."});
}

}  // namespace ingot::onnx

// The geometry of sliding windows, from a node's attributes.
#include "compiler/frontend/tensorflow/ops/window.h"

#include <fmt/core.h>

namespace ingot::tf {

using namespace ir;

namespace {

Ints moving_axis(int rank, int from, int to) {
  Ints order;
  for (int axis = 0; axis < rank; ++axis) {
    if (axis != from) order.push_back(axis);
  }
  order.insert(order.begin() + to, from);
  return order;
}

// The padding on one side (0 in front, 1 behind) of each spatial axis.
Exprs explicit_padding(OpContext& ctx, const Layout& layout, int side) {
  const Ints pairs = ctx.node().get<Ints>("explicit_paddings", {});
  if (pairs.size() != 2 * layout.rank()) ctx.fail("'explicit_paddings' must have two numbers for each axis");
  Exprs sizes;
  for (size_t n = side; n < pairs.size(); n += 2) sizes.push_back(require_size(ctx, pairs[n], "a padding"));
  sizes = layout.reorder(sizes, "the paddings");
  if (sizes.front().as_int() != 0 || sizes.back().as_int() != 0) ctx.fail("the batch and channels cannot be padded");
  return axes_between(sizes, 1, layout.rank() - 1);
}

void pad_to_same(WindowAxis& axis) {
  axis.output = ceil_div(axis.input, axis.stride);
  if (axis.span().as_int() == 1) {
    axis.before = 0;
    return;
  }
  axis.before = maximum((axis.output - 1) * axis.stride + axis.span() - axis.input, 0) / 2;
  axis.is_padded = true;
}

void pad_by(OpContext& ctx, WindowAxis& axis, const Expr& before, const Expr& after) {
  const Expr padded = axis.input + before + after;
  const Expr room = padded - axis.span() + axis.stride;
  // TensorFlow's division truncates, so a window that is a little too large gives an empty result.
  ctx.require(greater(room, -axis.stride), "a window of {} does not fit a size of {}", {axis.span(), padded});
  axis.output = axis.stride.as_int() == 1 ? room : maximum(room / axis.stride, 0);
  axis.before = before;
  axis.is_padded = (before + after).as_int() != 0;
  if (axis.is_padded) require_size(ctx, axis.output, "the result's size");
}

}  // namespace

Layout::Layout(OpContext& ctx, int rank) : ctx_(ctx), rank_(rank) {
  const auto format = ctx.node().get<std::string>("data_format", "NHWC");
  channels_first_ = format == "NCHW" || format == "NCDHW" || format == "CHANNELS_FIRST";
  if (!channels_first_ && format != "NHWC" && format != "NDHWC" && format != "CHANNELS_LAST") {
    ctx.refuse(fmt::format("data_format '{}' is not supported", format), "export the model as NHWC or NCHW");
  }
}

Value* Layout::input(int index, TypeSet allowed) const {
  ctx_.input_of_rank(index, rank_);
  Value* image = typed_input(ctx_, index, allowed);
  return channels_first_ ? transpose(ctx_.builder(), image, moving_axis(rank_, 1, rank_ - 1)) : image;
}

void Layout::set_output(int index, Value* image) const {
  ctx_.set_output(index, channels_first_ ? transpose(ctx_.builder(), image, moving_axis(rank_, rank_ - 1, 1)) : image);
}

Exprs Layout::reorder(Exprs items, std::string_view what) const {
  if (items.size() != rank_) ctx_.fail(fmt::format("{} must have {} numbers, not {}", what, rank_, items.size()));
  return channels_first_ ? insert_axis(remove_axis(items, 1), rank_ - 1, items[1]) : items;
}

Exprs Layout::attr(std::string_view name, bool is_optional) const {
  Ints numbers = is_optional ? ctx_.node().get<Ints>(name, {}) : ctx_.node().get<Ints>(name);
  if (is_optional && numbers.empty()) numbers.assign(rank_, 1);
  for (const int64_t number : numbers) {
    if (number < 1 || number > kMaxSize) ctx_.fail(fmt::format("'{}' cannot hold {}", name, number));
  }
  return reorder(to_shape(numbers), fmt::format("'{}'", name));
}

Exprs Layout::spatial(const Exprs& items, std::string_view what) const {
  ctx_.require(equal(items.front(), 1) & equal(items.back(), 1),
               fmt::format("{} must be 1 for the batch and the channels", what));
  return axes_between(items, 1, rank_ - 1);
}

Exprs Layout::spatial_attr(std::string_view name, bool is_optional) const {
  return spatial(attr(name, is_optional), fmt::format("'{}'", name));
}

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

Window slide_window(OpContext& ctx, const Layout& layout, const Shape& image, const Exprs& taps, const Exprs& strides,
                    const Exprs& dilations) {
  Builder& b = ctx.builder();
  const auto padding = ctx.node().get<std::string>("padding");
  Exprs before(taps.size(), Expr(0)), after = before;
  if (padding == "EXPLICIT") {
    before = explicit_padding(ctx, layout, 0);
    after = explicit_padding(ctx, layout, 1);
  } else if (padding != "SAME" && padding != "VALID") {
    ctx.fail(fmt::format("padding '{}' is not SAME, VALID or EXPLICIT", padding));
  }
  Window window;
  for (size_t n = 0; n < taps.size(); ++n) {
    ctx.require(greater(taps[n], 0) & greater(strides[n], 0), "windows and strides must be positive, not {} and {}",
                {taps[n], strides[n]});
    WindowAxis axis{b.resolve(image[n + 1]), b.resolve(taps[n]), strides[n], dilations[n]};
    if (padding == "SAME") {
      pad_to_same(axis);
    } else {
      pad_by(ctx, axis, before[n], after[n]);
    }
    window.axes.push_back(axis);
  }
  return window;
}

}  // namespace ingot::tf

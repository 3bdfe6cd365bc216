// The geometry of sliding windows, from a node's attributes.
#include "compiler/frontend/tensorflow/ops/layout.h"

#include <fmt/core.h>

namespace ingot::tf {

using namespace ir;

namespace {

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
  return channels_first_ ? move_axis(ctx_.builder(), image, 1, rank_ - 1) : image;
}

void Layout::set_output(int index, Value* image) const {
  ctx_.set_output(index, channels_first_ ? move_axis(ctx_.builder(), image, rank_ - 1, 1) : image);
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

Window slide_window(OpContext& ctx, const Layout& layout, const Shape& image, const Exprs& taps, const Exprs& strides,
                    const Exprs& dilations) {
  const auto padding = ctx.node().get<std::string>("padding");
  WindowSpec spec{taps, strides, dilations, padding == "SAME" ? WindowPadding::Same : WindowPadding::Valid};
  if (padding == "EXPLICIT") {
    spec.padding = WindowPadding::Explicit;
    spec.before = explicit_padding(ctx, layout, 0);
    spec.after = explicit_padding(ctx, layout, 1);
  } else if (padding != "SAME" && padding != "VALID") {
    ctx.fail(fmt::format("padding '{}' is not SAME, VALID or EXPLICIT", padding));
  }
  return tensor::slide_window(ctx, image, spec);
}

}  // namespace ingot::tf

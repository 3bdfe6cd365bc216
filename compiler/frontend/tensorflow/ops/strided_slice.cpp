// Turns the masks and bounds of each subscript into a start, a stride and a size.
#include "compiler/frontend/tensorflow/ops/strided_slice.h"

#include <fmt/core.h>

#include <bit>

namespace ingot::tf {

using namespace ir;

StridedSlice::StridedSlice(OpContext& ctx) {
  const Shape from = ctx.input_shape(0);
  for (int input = 1; input <= 3; ++input) ctx.input_of_rank(input, 1);
  const Exprs begin = ctx.input_ints(1), end = ctx.input_ints(2), strides = ctx.input_ints(3);
  const size_t count = begin.size();
  if (end.size() != count || strides.size() != count) ctx.fail("begin, end and strides differ in length");
  if (count >= 32) ctx.fail("there are more than 31 subscripts");

  const auto mask = [&](std::string_view name) {
    return static_cast<uint32_t>(ctx.node().get<int64_t>(name, 0)) & ((uint32_t{1} << count) - 1);
  };
  const uint32_t ellipsis = mask("ellipsis_mask"), new_axes = mask("new_axis_mask") & ~ellipsis;
  const uint32_t shrunk = mask("shrink_axis_mask"), open_begins = mask("begin_mask"), open_ends = mask("end_mask");
  if (std::popcount(ellipsis) > 1) ctx.fail("there is more than one ellipsis");
  const size_t subscripted = count - std::popcount(ellipsis | new_axes);
  if (subscripted > from.size()) {
    ctx.fail(fmt::format("{} subscripts are too many for shape {}", subscripted, describe_shape(from)));
  }

  const auto add_the_rest = [&] {
    for (size_t n = subscripted; n < from.size(); ++n) add_range(ctx, from[axes_.size()], {}, {}, 1);
  };
  for (size_t n = 0; n < count; ++n) {
    const uint32_t bit = uint32_t{1} << n;
    if (ellipsis & bit) {
      add_the_rest();
    } else if (new_axes & bit) {
      shape_.emplace_back(1);
    } else if (shrunk & bit) {
      add_index(ctx, from[axes_.size()], begin[n], strides[n]);
    } else {
      add_range(ctx, from[axes_.size()], open_begins & bit ? Expr() : begin[n], open_ends & bit ? Expr() : end[n],
                strides[n]);
    }
  }
  if (!ellipsis) add_the_rest();
}

Exprs StridedSlice::source(const Exprs& position) const {
  Exprs indices;
  for (const Axis& axis : axes_) {
    indices.push_back(axis.walked_by < 0 ? axis.start : axis.start + position[axis.walked_by] * axis.stride);
  }
  return indices;
}

void StridedSlice::add_range(OpContext& ctx, const Expr& size, const Expr& begin, const Expr& end, const Expr& stride) {
  ctx.require(not_equal(stride, 0), "a stride must not be 0");
  // Beyond the largest size all values act alike, and the arithmetic below would overflow.
  const auto bounded = [](const Expr& x) { return clamp(x, -kMaxSize - 1, kMaxSize); };
  const auto from_start = [&](const Expr& x) { return select(less(x, 0), bounded(x) + size, bounded(x)); };

  // Each bound is clamped on its outer side alone: if it strays the other way, the slice is empty.
  const Expr first_up = begin ? maximum(from_start(begin), 0) : Expr(0);
  const Expr limit_up = end ? minimum(from_start(end), size) : size;
  const Expr first_down = begin ? minimum(from_start(begin), size - 1) : size - 1;
  const Expr limit_down = end ? maximum(from_start(end), -1) : Expr(-1);

  const Expr rises = greater(stride, 0);
  const Expr span = maximum(select(rises, limit_up - first_up, first_down - limit_down), 0);
  axes_.push_back({select(rises, first_up, first_down), stride, static_cast<int>(shape_.size())});
  shape_.push_back(ctx.builder().uniform(ceil_div(span, select(rises, bounded(stride), -bounded(stride)))));
}

void StridedSlice::add_index(OpContext& ctx, const Expr& size, const Expr& index, const Expr& stride) {
  ctx.require(greater(stride, 0), "a single index needs a positive stride, not {}", {stride});
  const Expr from_start = select(less(index, 0), index + size, index);
  ctx.require(in_range(from_start, size), "index {} is out of range for a size of {}", {index, size});
  axes_.push_back({from_start});
}

}  // namespace ingot::tf

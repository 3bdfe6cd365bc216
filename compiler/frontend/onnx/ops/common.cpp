// Optional inputs, negative indices, lists of axes, and the layout of images.
#include "compiler/frontend/onnx/ops/common.h"

#include <algorithm>

#include "compiler/frontend/limits.h"

namespace ingot::onnx {

using namespace ir;

Value* typed_input(OpContext& ctx, int index, TypeSet allowed, int rank) {
  ctx.input_of_rank(index, rank);
  return tensor::typed_input(ctx, index, allowed);
}

Expr scalar_or(OpContext& ctx, int index, const Expr& fallback) {
  return ctx.has_input(index) ? scalar_input(ctx, index, type_set(fallback.dtype())) : fallback;
}

Exprs require_short(OpContext& ctx, Exprs items) {
  if (items.size() > kMaxRank) ctx.fail(fmt::format("it names more than {} axes", kMaxRank));
  return items;
}

Value* wrap_indices(OpContext& ctx, Value* indices, const Expr& size) {
  if (!is_integer(indices->dtype())) ctx.fail(fmt::format("indices cannot have type {}", to_string(indices->dtype())));
  if (indices->constant && std::ranges::all_of(indices->constant->to_ints(), [](int64_t n) { return n >= 0; }))
    return indices;
  return map_elements(ctx.builder(), indices, [&](const Expr& element) {
    const Expr index = to_size(element);
    return select(less(index, 0), index + size, index);
  });
}

Exprs spread_over_axes(OpContext& ctx, const Exprs& axes, const Exprs& items, Exprs others) {
  if (axes.size() != items.size()) ctx.fail(fmt::format("it has {} numbers for {} axes", items.size(), axes.size()));
  const int rank = static_cast<int>(others.size());
  flag_axes(ctx, axes, rank);
  for (size_t n = 0; n < axes.size(); ++n) {
    const Expr listed = normalize_axis(ctx, axes[n], rank);
    for (int axis = 0; axis < rank; ++axis) others[axis] = select(equal(listed, axis), items[n], others[axis]);
  }
  return others;
}

Exprs axis_range(int first, int last) {
  Exprs axes;
  for (int axis = first; axis < last; ++axis) axes.emplace_back(axis);
  return axes;
}

std::function<Expr(const Exprs&)> broadcast_reader(OpContext& ctx, Value* operand, const Shape& shape) {
  if (operand->rank() > std::ssize(shape)) {
    ctx.fail(fmt::format("shape {} does not broadcast to {}", describe_shape(operand->shape()), describe_shape(shape)));
  }
  for (int back = 1; back <= operand->rank(); ++back) {
    const Expr &size = operand->size(-back), &wanted = shape[shape.size() - back];
    ctx.require(equal(size, wanted) | equal(size, 1), "size {} does not broadcast to {}", {size, wanted});
  }
  return [&b = ctx.builder(), operand, shape](const Exprs& i) {
    return load(operand, broadcast_position(b, operand->shape(), shape, i));
  };
}

Value* channels_last(OpContext& ctx, Value* image) {
  require_min_rank(ctx, image, 3);
  return move_axis(ctx.builder(), image, 1, image->rank() - 1);
}

Value* channels_first(OpContext& ctx, Value* image) { return move_axis(ctx.builder(), image, image->rank() - 1, 1); }

Value* map_along_axis(OpContext& ctx, Value* x, int64_t opset, Value* (*map_rows)(Builder&, Value*)) {
  Builder& b = ctx.builder();
  const int last = x->rank() - 1;
  const int axis = ctx.axis("axis", opset < 13 ? 1 : -1, x->rank());
  if (opset >= 13 || axis == last) return move_axis(b, map_rows(b, move_axis(b, x, axis, last)), last, axis);
  Value* rows = b.reshape(x, join_axes({axes_between(x->shape(), 0, axis), {product(axes_from(x->shape(), axis))}}));
  return b.reshape(map_rows(b, rows), x->shape());
}

}  // namespace ingot::onnx

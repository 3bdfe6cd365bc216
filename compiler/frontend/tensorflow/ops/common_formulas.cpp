// The formulas of common.h.
#include <cmath>
#include <numbers>

#include "compiler/frontend/tensorflow/ops/common.h"

namespace ingot::tf {

using namespace ir;

namespace {

// Combines each element with the one that `per_row` has for its row.
Value* map_rows(Builder& b, Value* tensor, Value* per_row, FunctionRef<Expr(const Expr&, const Expr&)> formula) {
  return b.compute(tensor->shape(), [&](const Exprs& i) {
    return formula(load(tensor, i), load(per_row, remove_axis(i, tensor->rank() - 1)));
  });
}

Value* subtract_row_maxima(Builder& b, Value* logits) {
  Value* wide = cast_tensor(b, widened(logits->dtype()), logits);
  Value* maxima = reduce_axis(b, Reducer::Max, wide, wide->rank() - 1);
  return map_rows(b, wide, maxima, [](const Expr& x, const Expr& top) { return x - top; });
}

Value* exponentials(Builder& b, Value* tensor) {
  return map_elements(b, tensor, [](const Expr& x) { return unary(ExprKind::Exp, x); });
}

Expr activate_float(std::string_view name, const Expr& x, double leaky_slope) {
  constexpr double kSeluScale = 1.0507009873554805, kSeluAlpha = 1.6732632423543772;
  if (name == "LeakyRelu") return select(greater(x, 0), x, x * leaky_slope);
  if (name == "Elu") return select(less(x, 0), unary(ExprKind::Exp, x) - 1, x);
  if (name == "Selu") {
    return select(less(x, 0), (unary(ExprKind::Exp, x) - 1) * (kSeluScale * kSeluAlpha), x * kSeluScale);
  }
  if (name == "Softsign") return x / (unary(ExprKind::Abs, x) + 1);
  if (name == "Softplus") {
    // Past this the result rounds to x, and further on the exponential overflows.
    const double linear_from = x.dtype() == DType::F64 ? 37 : 17;
    return select(greater(x, linear_from), x, unary(ExprKind::Log1p, unary(ExprKind::Exp, x)));
  }
  if (name == "Tanh") return unary(ExprKind::Tanh, x);
  if (name == "Sigmoid") return unary(ExprKind::Sigmoid, x);
  if (name == "GeluExact") return x * 0.5 * (unary(ExprKind::Erf, x * (1 / std::numbers::sqrt2)) + 1);
  if (name == "GeluApproximate") {
    return x * 0.5 * (unary(ExprKind::Tanh, (x + x * x * x * 0.044715) * std::sqrt(2 / std::numbers::pi)) + 1);
  }
  return {};
}

}  // namespace

Value* broadcast_to(Builder& b, Value* tensor, const Shape& shape) {
  if (b.resolve(tensor->shape()) == b.resolve(shape)) return tensor;
  return b.compute(shape,
                   [&](const Exprs& i) { return load(tensor, broadcast_position(b, tensor->shape(), shape, i)); });
}

Value* map_elements(Builder& b, Value* tensor, FunctionRef<Expr(const Expr&)> formula) {
  return b.compute(tensor->shape(), [&](const Exprs& i) { return formula(load(tensor, i)); });
}

Value* map_broadcast(OpContext& ctx, const Values& operands, FunctionRef<Expr(const Exprs&)> formula) {
  Builder& b = ctx.builder();
  Shape shape;
  for (Value* operand : operands) shape = broadcast_shapes(ctx, shape, operand->shape());
  return b.compute(shape, [&](const Exprs& i) {
    Exprs elements;
    for (Value* operand : operands)
      elements.push_back(load(operand, broadcast_position(b, operand->shape(), shape, i)));
    return formula(elements);
  });
}

Value* cast_tensor(Builder& b, DType dtype, Value* tensor) {
  if (tensor->dtype() == dtype) return tensor;
  return map_elements(b, tensor, [&](const Expr& x) { return cast(dtype, x); });
}

Value* flatten(Builder& b, Value* tensor) { return b.reshape(tensor, {product(tensor->shape())}); }

Value* transpose(Builder& b, Value* tensor, const Ints& order) {
  Shape shape;
  for (int64_t axis : order) shape.push_back(tensor->shape()[axis]);
  return b.compute(shape, [&](const Exprs& i) {
    Exprs source(i.size());
    for (size_t axis = 0; axis < i.size(); ++axis) source[order[axis]] = i[axis];
    return load(tensor, source);
  });
}

Value* slice(Builder& b, Value* tensor, const Exprs& begin, const Shape& shape) {
  if (b.resolve(tensor->shape()) == b.resolve(shape)) return tensor;
  return b.compute(shape, [&](const Exprs& i) {
    Exprs source;
    for (size_t axis = 0; axis < i.size(); ++axis) source.push_back(begin[axis] + i[axis]);
    return load(tensor, source);
  });
}

Value* slice_axis(Builder& b, Value* tensor, int axis, const Expr& begin, const Expr& size) {
  return slice(b, tensor, with_axis(Exprs(tensor->rank(), Expr(0)), axis, begin),
               with_axis(tensor->shape(), axis, size));
}

Value* reduce_axis(Builder& b, Reducer reducer, Value* tensor, int axis) {
  return b.compute(remove_axis(tensor->shape(), axis), [&](const Exprs& i) {
    const Exprs k = inner_indices({b.resolve(tensor->size(axis))});
    return reduce(reducer, k, load(tensor, insert_axis(i, axis, k[0])));
  });
}

Value* scan(Builder& b, Value* tensor, int axis, const Expr& identity,
            FunctionRef<Expr(const Expr&, const Expr&)> combine, ScanOptions options) {
  const Shape shape = b.resolve(tensor->shape());
  const Expr& length = shape[axis];
  Value* base = options.exclusive ? b.fill(shape, identity) : tensor;
  return b.update(base, with_axis(shape, axis, maximum(length - 1, 0)), [&](const Exprs& i, Value* so_far) {
    const Exprs previous = with_axis(i, axis, options.reverse ? length - 1 - i[axis] : i[axis]);
    const Exprs next = with_axis(i, axis, previous[axis] + (options.reverse ? -1 : 1));
    const Expr term = options.exclusive ? load(tensor, previous) : load(so_far, next);
    return Write{next, combine(load(so_far, previous), term)};
  });
}

Value* gather(OpContext& ctx, Value* params, Value* indices, int axis, int batch_rank) {
  if (axis < batch_rank) ctx.fail("the axis must not be one of the batch's");
  require_same_shape(ctx, axes_between(params->shape(), 0, batch_rank), axes_between(indices->shape(), 0, batch_rank),
                     "the two batches");
  const Shape from = ctx.builder().resolve(params->shape());
  require_indices(ctx, indices, from[axis], equal(product(remove_axis(from, axis)), 0));
  const Shape shape =
      join_axes({axes_between(from, 0, axis), axes_from(indices->shape(), batch_rank), axes_from(from, axis + 1)});
  const int after = axis + indices->rank() - batch_rank;
  return ctx.builder().compute(shape, [&](const Exprs& i) {
    const Expr index = load(indices, join_axes({axes_between(i, 0, batch_rank), axes_between(i, axis, after)}));
    return load(params, join_axes({axes_between(i, 0, axis), {to_size(index)}, axes_from(i, after)}));
  });
}

Value* matmul(OpContext& ctx, Value* x, Value* y, bool transpose_x, bool transpose_y) {
  Builder& b = ctx.builder();
  require_min_rank(ctx, x, 2);
  require_min_rank(ctx, y, 2);
  if (x->dtype() != y->dtype()) ctx.fail("the factors differ in type");
  const Expr depth = ctx.require_equal(x->size(transpose_x ? -2 : -1), y->size(transpose_y ? -1 : -2), "inner sizes");
  const auto batch_of = [](Value* factor) { return axes_between(factor->shape(), 0, factor->rank() - 2); };
  const Shape batch = broadcast_shapes(ctx, batch_of(x), batch_of(y));
  const Shape shape = join_axes({batch, {x->size(transpose_x ? -1 : -2), y->size(transpose_y ? -2 : -1)}});

  Value* sums = b.compute(shape, [&](const Exprs& i) {
    const auto element = [&](Value* factor, bool transposed, const Expr& row, const Expr& column) {
      const Exprs matrix = broadcast_position(b, batch_of(factor), batch, i);
      return widen(load(factor, join_axes({matrix, transposed ? Exprs{column, row} : Exprs{row, column}})));
    };
    const Exprs k = inner_indices({depth});
    return reduce(Reducer::Sum, k,
                  element(x, transpose_x, i[batch.size()], k[0]) * element(y, transpose_y, k[0], i.back()));
  });
  return cast_tensor(b, x->dtype(), sums);
}

Value* softmax(Builder& b, Value* logits) {
  Value* weights = exponentials(b, subtract_row_maxima(b, logits));
  Value* totals = reduce_axis(b, Reducer::Sum, weights, weights->rank() - 1);
  Value* scales = map_elements(b, totals, [](const Expr& total) { return 1 / total; });
  return map_rows(b, weights, scales,
                  [&](const Expr& weight, const Expr& scale) { return cast(logits->dtype(), weight * scale); });
}

Value* log_softmax(Builder& b, Value* logits) {
  Value* shifted = subtract_row_maxima(b, logits);
  Value* totals = reduce_axis(b, Reducer::Sum, exponentials(b, shifted), shifted->rank() - 1);
  Value* logs = map_elements(b, totals, [](const Expr& total) { return unary(ExprKind::Log, total); });
  return map_rows(b, shifted, logs, [&](const Expr& x, const Expr& log) { return cast(logits->dtype(), x - log); });
}

Expr activate(std::string_view name, const Expr& x, double leaky_slope) {
  if (name == "Relu") return maximum(x, 0);
  if (name == "Relu6") return minimum(maximum(x, 0), 6);
  const Expr wide = activate_float(name, widen(x), leaky_slope);
  return wide ? cast(x.dtype(), wide) : wide;
}

}  // namespace ingot::tf

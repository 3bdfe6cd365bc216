#include "compiler/tensor/shared_ops.h"

#include <fmt/core.h>

#include "compiler/tensor/broadcast.h"
#include "compiler/tensor/elementwise.h"
#include "compiler/tensor/rearrange.h"
#include "compiler/tensor/rows.h"
#include "compiler/tensor/shapes.h"
#include "compiler/tensor/slices.h"

namespace ingot::tensor {

using namespace ir;

void import_expand_dims(OpView& op) {
  Value* x = op.input(0);
  op.set_outputs(for_each_axis(op, op.input_int(1), x->rank() + 1, [&](int axis) {
    return Values{op.builder().reshape(x, insert_axis(x->shape(), axis, 1))};
  }));
}

void import_select(OpView& op, Value* condition) {
  const Values sides = typed_inputs(op, 1, 2, kAllTypes);
  op.set_output(
      0, map_broadcast(op, {condition, sides[0], sides[1]}, [](const Exprs& x) { return select(x[0], x[1], x[2]); }));
}

void import_equal_split(OpView& op, int count) {
  Value* x = op.input(1);
  op.set_outputs(for_each_axis(op, op.input_int(0), x->rank(), [&](int axis) {
    const Expr size = op.builder().resolve(x->size(axis));
    op.require(equal(size % count, 0), "a size of {} does not split into {} equal pieces", {size, count});
    return split(op.builder(), x, axis, Exprs(count, size / count));
  }));
}

Value* squeeze(Checker& checker, Value* x, const Ints& axes) {
  const Shape from = checker.builder().resolve(x->shape());
  std::vector<bool> is_listed(from.size());
  for (const int64_t axis : axes) is_listed[normalize_axis(checker, axis, x->rank())] = true;
  Shape shape;
  for (size_t axis = 0; axis < from.size(); ++axis) {
    if (is_listed[axis]) {
      checker.require(equal(from[axis], 1), "axis {} has size {}, so it cannot be squeezed", {axis, from[axis]});
    } else if (!axes.empty()) {
      shape.push_back(from[axis]);
    } else if (!from[axis].is_one()) {
      checker.require(not_equal(from[axis], 1),
                      "the free size of axis {} is 1, which would change the result's rank; compile with that size "
                      "fixed at 1, or give Squeeze its axes",
                      {axis});
      shape.push_back(from[axis]);
    }
  }
  return checker.builder().reshape(x, shape);
}

Value* checked_transpose(Checker& checker, Value* x, Ints order) {
  if (std::ssize(order) != x->rank())
    checker.fail(fmt::format("the order must list {} axes, not {}", x->rank(), order.size()));
  flag_axes(checker, to_shape(order), x->rank());
  for (int64_t& axis : order) axis = normalize_axis(checker, axis, x->rank());
  return transpose(checker.builder(), x, order);
}

Values checked_top_k(Checker& checker, Value* x, const Expr& k) {
  require_min_rank(checker, x, 1);
  const Expr count = require_size(checker, k, "k");
  checker.require(less_equal(count, x->size(-1)), "k is {}, but a row has only {} elements", {count, x->size(-1)});
  return top_k(checker.builder(), x, count);
}

Value* bucketize(Builder& b, Value* x, const std::vector<double>& boundaries) {
  const DType compared = x->dtype() == DType::F64 ? DType::F64 : DType::F32;
  Value* limits = b.constant(Array::from_doubles(compared, {std::ssize(boundaries)}, boundaries));
  return b.compute(x->shape(), [&](const Exprs& i) {
    const Exprs k = inner_indices(limits->shape());
    return reduce(Reducer::Sum, k, cast(DType::I32, ~less(cast(compared, load(x, i)), load(limits, k))));
  });
}

Exprs clamped_start(Checker& checker, Exprs start, const Shape& window, const Shape& whole) {
  Builder& b = checker.builder();
  for (size_t axis = 0; axis < whole.size(); ++axis) {
    checker.require(less_equal(0, window[axis]) & less_equal(window[axis], whole[axis]),
                    "a slice of {} elements does not fit a size of {}", {window[axis], whole[axis]});
    start[axis] = b.uniform(clamp(start[axis], 0, b.resolve(whole[axis] - window[axis])));
  }
  return start;
}

void import_window_update(OpView& op, const Exprs& start) {
  const Values operands = typed_inputs(op, 0, 2, kAllTypes);
  op.input_of_rank(1, operands[0]->rank());
  const Shape window = op.input_shape(1);
  const Exprs corner = clamped_start(op, start, window, op.input_shape(0));
  op.set_output(0, op.builder().update(operands[0], window, [&](const Exprs& i, Value*) {
    Exprs position;
    for (size_t axis = 0; axis < i.size(); ++axis) position.push_back(corner[axis] + i[axis]);
    return Write{position, load(operands[1], i)};
  }));
}

}  // namespace ingot::tensor

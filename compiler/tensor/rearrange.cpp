// Each result is a formula that says where in the source its element comes from.
#include "compiler/tensor/rearrange.h"

#include "compiler/tensor/shapes.h"

namespace ingot::tensor {

using namespace ir;

Value* transpose(Builder& b, Value* tensor, const Ints& order) {
  Shape shape;
  for (int64_t axis : order) shape.push_back(tensor->shape()[axis]);
  return b.compute(shape, [&](const Exprs& i) {
    Exprs source(i.size());
    for (size_t axis = 0; axis < i.size(); ++axis) source[order[axis]] = i[axis];
    return load(tensor, source);
  });
}

Value* move_axis(Builder& b, Value* tensor, int from, int to) {
  if (from == to) return tensor;
  Ints order;
  for (int axis = 0; axis < tensor->rank(); ++axis) {
    if (axis != from) order.push_back(axis);
  }
  order.insert(order.begin() + to, from);
  return transpose(b, tensor, order);
}

// The copies are counted along an axis of their own, which keeps the indices affine.
Value* tile(Checker& checker, Value* x, const Exprs& multiples) {
  Builder& b = checker.builder();
  const Shape from = checker.builder().resolve(x->shape());
  Shape shape, apart;
  Ints walked_by;
  for (size_t axis = 0; axis < from.size(); ++axis) {
    // The gradient of a sum asks for this many, which is 1 unless there is nothing to copy.
    const bool is_single = multiples[axis] == from[axis] / maximum(from[axis], 1);
    const Expr copies = is_single ? Expr(1) : require_size(checker, multiples[axis], "a multiple");
    shape.push_back(require_size(checker, copies * from[axis], "a tiled size"));
    const bool is_one = from[axis].as_int() == 1;
    if (is_one || copies.as_int() != 1) apart.push_back(copies);
    walked_by.push_back(is_one ? -1 : std::ssize(apart));
    if (!is_one) apart.push_back(from[axis]);
  }
  Value* copies = b.compute(apart, [&](const Exprs& i) {
    Exprs source;
    for (int64_t axis : walked_by) source.push_back(axis < 0 ? Expr(0) : i[axis]);
    return load(x, source);
  });
  return b.reshape(copies, shape);
}

Value* reverse_axes(Builder& b, Value* x, const Exprs& is_reversed) {
  const Shape shape = b.resolve(x->shape());
  return b.compute(shape, [&](const Exprs& i) {
    Exprs source;
    for (size_t axis = 0; axis < i.size(); ++axis)
      source.push_back(select(is_reversed[axis], shape[axis] - 1 - i[axis], i[axis]));
    return load(x, source);
  });
}

Value* reverse_sequences(Checker& checker, Value* x, Value* lengths, int batch, int time) {
  checker.require_equal(x->size(batch), lengths->size(0), "the batch size and the number of lengths");
  require_indices(checker, lengths, x->size(time) + 1);
  return checker.builder().compute(checker.builder().resolve(x->shape()), [&](const Exprs& i) {
    const Expr length = to_size(load(lengths, {i[batch]}));
    return load(x, with_axis(i, time, select(less(i[time], length), length - 1 - i[time], i[time])));
  });
}

Padding checked_padding(Checker& checker, const Shape& from, const Exprs& pairs) {
  Padding padding;
  for (size_t axis = 0; axis < from.size(); ++axis) {
    padding.before.push_back(require_size(checker, pairs[2 * axis], "padding"));
    padding.after.push_back(require_size(checker, pairs[2 * axis + 1], "padding"));
    padding.shape.push_back(
        require_size(checker, padding.before[axis] + from[axis] + padding.after[axis], "a padded size"));
  }
  return padding;
}

Value* pad(Builder& b, Value* x, const Padding& padding, const Expr& filler) {
  const Shape from = b.resolve(x->shape());
  return b.compute(padding.shape, [&](const Exprs& i) {
    Exprs source;
    Expr is_inside = boolean(true);
    for (size_t axis = 0; axis < i.size(); ++axis) {
      source.push_back(i[axis] - padding.before[axis]);
      if (padding.shape[axis] != from[axis] || !padding.before[axis].is_zero()) {
        is_inside = is_inside & in_range(source[axis], from[axis]);
      }
    }
    return when(is_inside, load(x, source), filler);
  });
}

Value* mirror_pad(Checker& checker, Value* x, const Padding& padding, Mirror mirror) {
  const int skipped = mirror == Mirror::Reflect ? 1 : 0;
  const Shape from = checker.builder().resolve(x->shape());
  for (size_t axis = 0; axis < from.size(); ++axis) {
    const Expr widest = maximum(padding.before[axis], padding.after[axis]);
    checker.require(less_equal(widest, from[axis] - skipped), "padding of {} is too much to mirror a size of {}",
                    {widest, from[axis]});
  }
  // Joined from pieces, so that the interior is a plain copy.
  Builder& b = checker.builder();
  for (int axis = 0; axis < x->rank(); ++axis) {
    const auto mirrored = [&](const Expr& first, const Expr& count) {
      return b.compute(with_axis(x->shape(), axis, count),
                       [&](const Exprs& i) { return load(x, with_axis(i, axis, first - i[axis])); });
    };
    Value* before = mirrored(padding.before[axis] - 1 + skipped, padding.before[axis]);
    x = b.concat({before, x, mirrored(from[axis] - 1 - skipped, padding.after[axis])}, axis);
  }
  return x;
}

}  // namespace ingot::tensor

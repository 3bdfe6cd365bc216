// Slices are formulas that read their source, so fusion removes most of them.
#include "compiler/tensor/slices.h"

#include <fmt/core.h>
#include <bit>

#include "compiler/tensor/shapes.h"

namespace ingot::tensor {

using namespace ir;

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

Value* checked_slice(Checker& checker, Value* tensor, const Exprs& begin, Shape shape) {
  const Shape from = checker.builder().resolve(tensor->shape());
  if (begin.size() != from.size() || shape.size() != from.size()) {
    checker.fail(fmt::format("begin and size must each have {} elements", from.size()));
  }
  for (size_t axis = 0; axis < from.size(); ++axis) {
    const Expr rest = from[axis] - begin[axis];
    shape[axis] = select(checker.builder().resolve(equal(shape[axis], -1)), rest, shape[axis]);
    checker.require(greater_equal(begin[axis], 0) & less_equal(begin[axis], from[axis]) &
                        greater_equal(shape[axis], 0) & less_equal(shape[axis], rest),
                    "a slice of {} elements from {} does not fit a size of {}", {shape[axis], begin[axis], from[axis]});
  }
  return slice(checker.builder(), tensor, begin, shape);
}

Value* slice_at(Builder& b, Value* tensor, int axis, const Expr& position) {
  return b.compute(remove_axis(tensor->shape(), axis),
                   [&](const Exprs& i) { return load(tensor, insert_axis(i, axis, position)); });
}

Values split(Builder& b, Value* tensor, int axis, const Exprs& sizes) {
  Values pieces;
  Expr begin = 0;
  for (const Expr& size : sizes) {
    pieces.push_back(slice_axis(b, tensor, axis, begin, size));
    begin = begin + size;
  }
  return pieces;
}

Value* concatenate(Checker& checker, const Values& pieces, int axis) {
  for (Value* piece : pieces) {
    if (piece->rank() != pieces[0]->rank()) checker.fail("the pieces differ in rank");
    require_same_shape(checker, remove_axis(pieces[0]->shape(), axis), remove_axis(piece->shape(), axis), "the pieces");
  }
  return pieces.size() == 1 ? pieces[0] : checker.builder().concat(pieces, axis);
}

Values split_by_sizes(Checker& checker, Value* x, int axis, const Exprs& listed) {
  Builder& b = checker.builder();
  Exprs is_wildcard;
  Expr wildcards = 0, given = 0;
  for (const Expr& size : listed) {
    is_wildcard.push_back(b.resolve(equal(size, -1)));
    wildcards = wildcards + cast(DType::I64, is_wildcard.back());
    given = given + require_size(checker, select(is_wildcard.back(), 0, size), "a piece's size");
  }
  checker.require(less_equal(wildcards, 1), "only one size may be -1");
  const Expr whole = b.resolve(x->size(axis));
  checker.require(select(equal(wildcards, 0), equal(given, whole), less_equal(given, whole)),
                  "the pieces add up to {}, but the size is {}", {given, whole});
  Exprs sizes;
  for (size_t n = 0; n < listed.size(); ++n) sizes.push_back(select(is_wildcard[n], whole - given, listed[n]));
  return split(b, x, axis, sizes);
}

Value* stack(Checker& checker, Values pieces, int axis) {
  constexpr size_t kFewScalars = 16;
  Builder& b = checker.builder();
  Shape shape = pieces[0]->shape();
  for (Value* piece : pieces) shape = require_same_shape(checker, shape, piece->shape(), "the pieces");
  if (shape.empty() && pieces.size() <= kFewScalars) {
    Exprs elements;
    for (Value* piece : pieces) elements.push_back(load(piece));
    return b.pack(pieces[0]->dtype(), elements);
  }
  for (Value*& piece : pieces) piece = b.reshape(piece, insert_axis(shape, axis, 1));
  return concatenate(checker, pieces, axis);
}

StridedSlice::StridedSlice(Checker& checker, const Shape& from, const SliceSpec& spec) {
  const Exprs &begin = spec.begin, &end = spec.end, &strides = spec.strides;
  const size_t count = begin.size();
  if (end.size() != count || strides.size() != count) checker.fail("begin, end and strides differ in length");
  if (count >= 32) checker.fail("there are more than 31 subscripts");

  const auto mask = [&](int64_t bits) { return static_cast<uint32_t>(bits) & ((uint32_t{1} << count) - 1); };
  const uint32_t ellipsis = mask(spec.ellipsis_mask), new_axes = mask(spec.new_axis_mask) & ~ellipsis;
  const uint32_t shrunk = mask(spec.shrink_axis_mask), open_begins = mask(spec.begin_mask),
                 open_ends = mask(spec.end_mask);
  if (std::popcount(ellipsis) > 1) checker.fail("there is more than one ellipsis");
  const size_t subscripted = count - std::popcount(ellipsis | new_axes);
  if (subscripted > from.size()) {
    checker.fail(fmt::format("{} subscripts are too many for shape {}", subscripted, describe_shape(from)));
  }

  const auto add_the_rest = [&] {
    for (size_t n = subscripted; n < from.size(); ++n) add_range(checker, from[axes_.size()], {}, {}, 1);
  };
  for (size_t n = 0; n < count; ++n) {
    const uint32_t bit = uint32_t{1} << n;
    if (ellipsis & bit) {
      add_the_rest();
    } else if (new_axes & bit) {
      shape_.emplace_back(1);
    } else if (shrunk & bit) {
      add_index(checker, from[axes_.size()], begin[n], strides[n]);
    } else {
      add_range(checker, from[axes_.size()], open_begins & bit ? Expr() : begin[n], open_ends & bit ? Expr() : end[n],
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

void StridedSlice::add_range(Checker& checker, const Expr& size, const Expr& begin, const Expr& end,
                             const Expr& stride) {
  checker.require(not_equal(stride, 0), "a stride must not be 0");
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
  shape_.push_back(checker.builder().uniform(ceil_div(span, select(rises, bounded(stride), -bounded(stride)))));
}

void StridedSlice::add_index(Checker& checker, const Expr& size, const Expr& index, const Expr& stride) {
  checker.require(greater(stride, 0), "a single index needs a positive stride, not {}", {stride});
  const Expr from_start = select(less(index, 0), index + size, index);
  checker.require(in_range(from_start, size), "index {} is out of range for a size of {}", {index, size});
  axes_.push_back({from_start});
}

}  // namespace ingot::tensor

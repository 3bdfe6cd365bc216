// Indices are checked once, before the formula that trusts them.
#include "compiler/tensor/gather.h"

#include <fmt/core.h>

#include "compiler/tensor/elementwise.h"
#include "compiler/tensor/reduction.h"
#include "compiler/tensor/shapes.h"

namespace ingot::tensor {

using namespace ir;

namespace {

// A free size is taken to be at least 1, where that leaves only whole positions. A CRF's branch for sequences of one
// step builds its positions so.
std::optional<int64_t> position_length(Checker& checker, const Value* indices, int64_t rank) {
  const Expr length = checker.builder().resolve(indices->size(-1));
  if (length.is_constant() || length.range().low != rank - 1 || rank < 2) return length.as_int();
  checker.require_equal(length, rank, "the length of a position and the rank");
  return rank;
}

// Indices whose last axis holds a position in the first axes of a tensor.
class NdIndices {
 public:
  NdIndices(Checker& checker, Value* indices, const Shape& target, BadIndices bad)
      : indices_(indices), target_(target) {
    require_min_rank(checker, indices, 1);
    if (!is_integer(indices->dtype())) checker.fail("the indices must be integers");
    const auto depth = position_length(checker, indices, std::ssize(target));
    if (!depth) {
      checker.refuse("the result's rank depends on the last size of the indices, which is known only at run time",
                     "fix that size, with --input NAME=DIMS");
    }
    if (*depth > std::ssize(target)) {
      checker.fail(fmt::format("positions of {} indices are too long for shape {}", *depth, describe_shape(target)));
    }
    depth_ = static_cast<int>(*depth);
    if (bad != BadIndices::FailIfOutside) {
      checker.require(not_equal(product(target), 0) | equal(product(outer_shape()), 0),
                      "there are indices into an empty tensor");
    }
    ignores_bad_ = bad == BadIndices::Skip;
    if (ignores_bad_) return;
    checker.require_all(outer_shape(), [&](const Exprs& i) { return is_inside(i); }, "an index is out of range");
  }

  // The shape of all the slices that the indices select. The functions below take a position in it.
  Shape selected_shape() const { return join_axes({outer_shape(), axes_from(target_, depth_)}); }
  Exprs target_position(const Exprs& i) const { return join_axes({indices_at(i), axes_from(i, outer_rank())}); }
  Expr is_used(const Exprs& i) const { return ignores_bad_ ? is_inside(i) : boolean(true); }

 private:
  int outer_rank() const { return indices_->rank() - 1; }
  Shape outer_shape() const { return axes_between(indices_->shape(), 0, outer_rank()); }

  Exprs indices_at(const Exprs& i) const {
    Exprs found;
    for (int k = 0; k < depth_; ++k)
      found.push_back(to_size(load(indices_, join_axes({axes_between(i, 0, outer_rank()), {k}}))));
    return found;
  }

  Expr is_inside(const Exprs& i) const {
    const Exprs found = indices_at(i);
    Expr inside = boolean(true);
    for (int k = 0; k < depth_; ++k) inside = inside & in_range(found[k], target_[k]);
    return inside;
  }

  Value* indices_;
  Shape target_;
  int depth_ = 0;
  bool ignores_bad_ = false;
};

}  // namespace

Value* gather(Checker& checker, Value* params, Value* indices, int axis, int batch_rank) {
  if (axis < batch_rank) checker.fail("the axis must not be one of the batch's");
  require_same_shape(checker, axes_between(params->shape(), 0, batch_rank),
                     axes_between(indices->shape(), 0, batch_rank), "the two batches");
  const Shape from = checker.builder().resolve(params->shape());
  require_indices(checker, indices, from[axis], equal(product(remove_axis(from, axis)), 0));
  const Shape shape =
      join_axes({axes_between(from, 0, axis), axes_from(indices->shape(), batch_rank), axes_from(from, axis + 1)});
  const int after = axis + indices->rank() - batch_rank;
  return checker.builder().compute(shape, [&](const Exprs& i) {
    const Expr index = load(indices, join_axes({axes_between(i, 0, batch_rank), axes_between(i, axis, after)}));
    return load(params, join_axes({axes_between(i, 0, axis), {to_size(index)}, axes_from(i, after)}));
  });
}

Value* gather_nd(Checker& checker, Value* params, Value* positions, BadIndices bad) {
  require_min_rank(checker, params, 1);
  const NdIndices indices(checker, positions, checker.builder().resolve(params->shape()), bad);
  return checker.builder().compute(indices.selected_shape(), [&](const Exprs& i) {
    return when(indices.is_used(i), load(params, indices.target_position(i)), zero(params->dtype()));
  });
}

Value* scatter_nd(Checker& checker, Value* base, Value* positions, Value* updates, Merge merge, BadIndices bad) {
  Builder& b = checker.builder();
  require_min_rank(checker, base, 1);
  if (updates->dtype() != base->dtype()) checker.fail("the tensor and the updates differ in type");
  const NdIndices indices(checker, positions, base->shape(), bad);
  const Shape domain = require_same_shape(checker, updates->shape(), indices.selected_shape(),
                                          "the updates and the slices that they replace");
  return b.update(base, domain, [&](const Exprs& i, Value* so_far) {
    const Exprs position = indices.target_position(i);
    return Write{position, merge(load(so_far, position), load(updates, i)), indices.is_used(i)};
  });
}

Value* compact(Builder& b, Value* flags, DType dtype, const Shape& row_shape, FunctionRef<Expr(const Exprs&)> element) {
  const Expr total = product(flags->shape());
  Value* ones = b.reshape(cast_tensor(b, DType::I32, flags), {total});
  const Expr count = clamp(to_size(load(reduce_axis(b, Reducer::Sum, ones, 0))), 0, total);
  Value* places =
      scan(b, ones, 0, zero(DType::I32), [](const Expr& sum, const Expr& x) { return sum + x; }, {.exclusive = true});
  Value* rows = b.reshape(places, flags->shape());
  Value* blank = b.fill(insert_axis(row_shape, 0, count), zero(dtype));
  return b.update(blank, join_axes({flags->shape(), row_shape}), [&](const Exprs& i, Value*) {
    const Exprs at = axes_between(i, 0, flags->rank());
    return Write{insert_axis(axes_from(i, flags->rank()), 0, to_size(load(rows, at))), element(i), load(flags, at)};
  });
}

Value* nonzero_positions(Checker& checker, Value* x) {
  Builder& b = checker.builder();
  require_size(checker, product(x->shape()), "the number of elements");
  Value* flags = map_elements(b, x, [](const Expr& element) { return not_equal(element, zero(element.dtype())); });
  return compact(b, flags, DType::I64, {x->rank()}, [](const Exprs& i) { return pick(i, i.back()); });
}

}  // namespace ingot::tensor

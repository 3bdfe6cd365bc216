// Half-precision elements are accumulated in f32.
#include "compiler/tensor/reduction.h"

#include "compiler/tensor/elementwise.h"
#include "compiler/tensor/shapes.h"

namespace ingot::tensor {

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

}  // namespace

Value* reduce_axis(Builder& b, Reducer reducer, Value* tensor, int axis) {
  return b.compute(remove_axis(tensor->shape(), axis), [&](const Exprs& i) {
    const Exprs k = inner_indices({b.resolve(tensor->size(axis))});
    return reduce(reducer, k, load(tensor, insert_axis(i, axis, k[0])));
  });
}

Reduction::Reduction(Checker& checker, Value* x, const Exprs& axes, bool keeps_axes)
    : b_(checker.builder()), x_(x), keeps_axes_(keeps_axes), is_reduced_(flag_axes(checker, axes, x->rank())) {
  const Shape from = b_.resolve(x->shape());
  for (size_t axis = 0; axis < from.size(); ++axis) {
    kept_.push_back(b_.uniform(select(is_reduced_[axis], 1, from[axis])));
    if (!is_reduced_[axis].is_false()) reduced_.push_back(b_.uniform(select(is_reduced_[axis], from[axis], 1)));
  }
  shape_ = keeps_axes_ ? kept_ : remaining_sizes(from, from.size() - axes.size());
}

Value* Reduction::apply(Reducer reducer) const {
  return cast_tensor(b_, x_->dtype(), apply(reducer, [](const Expr& x) { return widen(x); }));
}

Value* Reduction::mean() const {
  const DType dtype = x_->dtype();
  const DType wide = is_signed(dtype) ? DType::I64 : is_unsigned(dtype) ? DType::U64 : widened(dtype);
  Value* sums = apply(Reducer::Sum, [&](const Expr& x) { return cast(wide, x); });
  return map_elements(
      b_, sums, [&](const Expr& sum) { return cast(dtype, ir::apply(ExprKind::Div, {sum, cast(wide, count())})); });
}

Value* Reduction::apply(Reducer reducer, FunctionRef<Expr(const Expr&)> term) const {
  Shape domain;
  for (size_t axis = 0; axis < kept_.size(); ++axis) {
    if (has_own_axis(axis)) domain.push_back(kept_[axis]);
  }
  const bool has_reducer = x_->dtype() != DType::C64 || reducer != Reducer::Product;
  Value* totals = !has_reducer ? complex_product(domain) : b_.compute(domain, [&](const Exprs& i) {
    const Exprs k = inner_indices(reduced_);
    return reduce(reducer, k, term(load(x_, source(i, k))));
  });
  return b_.reshape(totals, shape_);
}

Value* Reduction::complex_product(const Shape& domain) const {
  const int rank = static_cast<int>(domain.size());
  return b_.update(b_.fill(domain, one(DType::C64)), join_axes({domain, reduced_}), [&](const Exprs& i, Value* so_far) {
    const Exprs outer = axes_between(i, 0, rank);
    return Write{outer, load(so_far, outer) * load(x_, source(outer, axes_from(i, rank)))};
  });
}

Exprs Reduction::source(const Exprs& outer, const Exprs& inner) const {
  Exprs position;
  size_t next_outer = 0, next_inner = 0;
  for (size_t axis = 0; axis < kept_.size(); ++axis) {
    const Expr kept = has_own_axis(axis) ? outer[next_outer++] : Expr(0);
    const Expr reduced = is_reduced_[axis].is_false() ? Expr(0) : inner[next_inner++];
    position.push_back(is_reduced_[axis].is_true() ? reduced : kept + reduced);
  }
  return position;
}

Shape Reduction::remaining_sizes(const Shape& from, size_t rank) const {
  Shape shape(rank, Expr(0));
  Expr place = 0;
  for (size_t axis = 0; axis < from.size(); ++axis) {
    for (size_t k = 0; k < rank; ++k) shape[k] = select(~is_reduced_[axis] & equal(place, k), from[axis], shape[k]);
    place = place + cast(DType::I64, ~is_reduced_[axis]);
  }
  return shape;
}

// First the extreme, then the least position that has it.
Value* position_of_extreme(Builder& b, Reducer reducer, Value* x, int axis) {
  Value* keys = x;
  if (is_float(x->dtype())) {
    const bool seeks_max = reducer == Reducer::Max;
    const Expr worst = from_bits(x->dtype(), seeks_max ? lowest_bits(x->dtype()) : highest_bits(x->dtype()));
    keys = map_elements(b, x, [&](const Expr& element) {
      return widen(select(seeks_max ? greater(element, worst) : less(element, worst), element, worst));
    });
  }
  Value* extremes = reduce_axis(b, reducer, keys, axis);
  return b.compute(extremes->shape(), [&](const Exprs& i) {
    const Exprs k = inner_indices({b.resolve(x->size(axis))});
    const Expr is_extreme = equal(load(keys, insert_axis(i, axis, k[0])), load(extremes, i));
    return reduce(Reducer::Min, k, select(is_extreme, cast(DType::I32, k[0]), integer(DType::I32, kMaxSize)));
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

}  // namespace ingot::tensor

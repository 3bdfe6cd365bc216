// An axis or a size may be known only at run time, so most of this is arithmetic on expressions.
#include "compiler/tensor/shapes.h"

#include <fmt/core.h>
#include <algorithm>

#include "compiler/tensor/zero_sizes.h"

namespace ingot::tensor {

using namespace ir;

namespace {

// The size that -1 stands for.
Expr infer_size(const Builder& b, const Shape& from, const Exprs& given) {
  const Expr total = product(from), known = product(given);
  Expr quotient = total / known;
  if (!known.is_zero() && quotient * known == total) return quotient;
  return select(b.resolve(equal(known, 0) & equal(quotient, 0)), size_inferred_without_zeros(from, given), quotient);
}

// Sizes whose product wraps around could pass for the right number of elements.
void require_no_overflow(Checker& checker, const Exprs& sizes) {
  constexpr double kLimit = 0x1p62;
  double bound = 1;
  Expr count = one(DType::F64);
  for (const Expr& size : sizes) {
    bound *= static_cast<double>(std::clamp<int64_t>(size.range().high, 1, kMaxSize));
    count = count * cast(DType::F64, maximum(size, 1));
  }
  if (bound > kLimit) checker.require(less_equal(count, kLimit), "the new shape has too many elements");
}

// The factors, in i64, of a size that has been through int32, as in Tensordot. One that wraps there is an error anyway.
Exprs factors_of(const Expr& size) {
  constexpr int kMaxWeight = 400;
  if (!size.is(ExprKind::Cast) || size.arg(0).dtype() != DType::I32) return {size};
  const Expr& narrow = size.arg(0);
  if (narrow.is(ExprKind::Cast) && narrow.arg(0).dtype() == DType::I64) return narrow.args();
  if (!narrow.is(ExprKind::Mul) || narrow.weight() > kMaxWeight) return {size};
  return join_axes({factors_of(to_size(narrow.arg(0))), factors_of(to_size(narrow.arg(1)))});
}

}  // namespace

Expr pick(const Exprs& items, const Expr& position) {
  Expr picked = items.back();
  for (size_t n = items.size() - 1; n-- > 0;) picked = select(equal(position, n), items[n], picked);
  return picked;
}

int normalize_axis(Checker& checker, int64_t axis, int rank) {
  return static_cast<int>(*normalize_axis(checker, Expr(axis), rank).as_int());
}

Expr normalize_axis(Checker& checker, const Expr& axis, int rank) {
  const Expr from_start = select(less(axis, 0), axis + rank, axis);
  checker.require(in_range(from_start, rank), "axis {} is out of range for rank {}", {axis, rank});
  return from_start;
}

Values for_each_axis(Checker& checker, const Expr& axis, int rank, FunctionRef<Values(int)> each) {
  if (rank == 0) checker.fail("a scalar has no axis");
  return checker.for_each_value(normalize_axis(checker, axis, rank), 0, rank, "the axis",
                                [&](int64_t known) { return each(static_cast<int>(known)); });
}

Exprs flag_axes(Checker& checker, const Exprs& axes, int rank) {
  if (std::ssize(axes) > rank) checker.fail(fmt::format("{} axes are too many for rank {}", axes.size(), rank));
  Exprs flags(rank, boolean(false));
  for (const Expr& listed : axes) {
    const Expr axis = normalize_axis(checker, listed, rank);
    checker.require(~pick(flags, axis), "axis {} is given twice", {axis});
    for (int k = 0; k < rank; ++k) flags[k] = flags[k] | equal(axis, k);
  }
  return flags;
}

void require_min_rank(Checker& checker, const Value* tensor, int rank) {
  if (tensor->rank() >= rank) return;
  checker.fail(fmt::format("expected a rank of at least {}, but got shape {}", rank, describe_shape(tensor->shape())));
}

Shape require_same_shape(Checker& checker, const Shape& a, const Shape& b, std::string_view what) {
  if (a.size() != b.size()) {
    checker.fail(fmt::format("{} must have one shape, not {} and {}", what, describe_shape(a), describe_shape(b)));
  }
  Shape shape;
  for (size_t axis = 0; axis < a.size(); ++axis) {
    shape.push_back(checker.require_equal(a[axis], b[axis], fmt::format("the sizes of {}", what)));
  }
  return shape;
}

void require_indices(Checker& checker, Value* indices, const Expr& limit, const Expr& unused) {
  if (!is_integer(indices->dtype())) {
    checker.fail(fmt::format("indices cannot have type {}", to_string(indices->dtype())));
  }
  const auto is_valid = [&](const Exprs& i) {
    const Expr valid = in_range(to_size(load(indices, i)), limit);
    return unused ? valid | unused : valid;
  };
  checker.require_all(indices->shape(), is_valid, "an index is not in [0, {})", {limit});
}

Value* flatten(Builder& b, Value* tensor) { return b.reshape(tensor, {product(tensor->shape())}); }

Value* reshape(Checker& checker, Value* tensor, Exprs shape) {
  Builder& b = checker.builder();
  const Shape from = b.resolve(tensor->shape());
  const bool has_fixed_wildcard = std::count(shape.begin(), shape.end(), Expr(-1)) > 0;
  const auto is_old_size = [&](const Expr& size) { return std::count(from.begin(), from.end(), size) > 0; };
  Exprs is_wildcard, given;
  Expr wildcards = 0;
  for (Expr& size : shape) {
    const Exprs factors = b.resolve(factors_of(b.uniform(size)));
    const bool is_made_of_sizes = std::all_of(factors.begin(), factors.end(), [&](const Expr& factor) {
      return is_old_size(factor) || factor.range().low >= 0;
    });
    size = is_made_of_sizes ? product(factors) : b.uniform(size);
    is_wildcard.push_back(has_fixed_wildcard || is_made_of_sizes ? boolean(size.as_int() == -1)
                                                                 : b.resolve(equal(size, -1)));
    wildcards = wildcards + cast(DType::I64, is_wildcard.back());
    given.push_back(select(is_wildcard.back(), 1, size));
  }
  checker.require(less_equal(wildcards, 1), "only one size may be -1");

  for (const Expr& size : given) {
    if (!is_old_size(size)) require_size(checker, size, "a size");
  }
  const Expr inferred = infer_size(b, from, given);
  for (size_t axis = 0; axis < shape.size(); ++axis) shape[axis] = select(is_wildcard[axis], inferred, shape[axis]);
  const Expr counts_match = equal(product(shape), product(from));
  if (!counts_match.is_true() || static_shape(given)) require_no_overflow(checker, given);
  checker.require(counts_match, "a tensor of {} elements does not fit a shape of {}", {product(from), product(shape)});
  return b.reshape(tensor, shape);
}

}  // namespace ingot::tensor

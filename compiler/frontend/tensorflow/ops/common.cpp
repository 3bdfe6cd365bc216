// The checks, and the arithmetic on shapes, of common.h.
#include "compiler/frontend/tensorflow/ops/common.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "compiler/frontend/limits.h"

namespace ingot::tf {

using namespace ir;

namespace {

Expr broadcast_sizes(OpContext& ctx, const Expr& a, const Expr& b) {
  if (a == b || b.as_int() == 1) return a;
  if (a.as_int() == 1) return b;
  // A size that has gone into a broadcast has been checked against the others there.
  Expr joined = apply(ExprKind::Broadcast, {a, b});
  if (joined.is(ExprKind::Broadcast) && (joined == a || joined == b)) return joined;
  const Expr a_stretches = ctx.builder().resolve(equal(a, 1));
  const Expr b_stretches = ctx.builder().resolve(equal(b, 1));
  ctx.require(equal(a, b) | a_stretches | b_stretches, "sizes {} and {} do not broadcast", {a, b});
  if (a_stretches.is_false() && !b.is_constant()) return a;
  if (b_stretches.is_false()) return b;
  return joined;
}

}  // namespace

Value* typed_input(OpContext& ctx, int index, TypeSet allowed) {
  Value* tensor = ctx.input(index);
  if (!(type_set(tensor->dtype()) & allowed)) {
    ctx.fail(fmt::format("input {} cannot have type {}", index, to_string(tensor->dtype())));
  }
  return tensor;
}

Values typed_inputs(OpContext& ctx, int first, int count, TypeSet allowed) {
  Values tensors = {typed_input(ctx, first, allowed)};
  for (int n = 1; n < count; ++n) tensors.push_back(typed_input(ctx, first + n, type_set(tensors[0]->dtype())));
  return tensors;
}

Expr scalar_input(OpContext& ctx, int index, TypeSet allowed) {
  Value* tensor = typed_input(ctx, index, allowed);
  const Expr count = product(ctx.input_shape(index));
  ctx.require(equal(count, 1), fmt::format("input {} must have one element, not {{}}", index), {count});
  return load(tensor, Exprs(tensor->rank(), Expr(0)));
}

// Each piece is an op, so a file of a few bytes must not ask for billions.
int output_count(OpContext& ctx, std::string_view attr, int64_t least) {
  const auto count = ctx.node().get<int64_t>(attr);
  if (count < least) ctx.fail(fmt::format("{} must be at least {}", attr, least));
  if (count > kMaxNodeOutputs) {
    ctx.refuse(fmt::format("{} pieces are more than the limit of {}", count, kMaxNodeOutputs), "use a loop or Gather");
  }
  return static_cast<int>(count);
}

Expr is_finite(const Expr& x) { return less(unary(ExprKind::Abs, x), HUGE_VAL); }

Expr widen(const Expr& x) { return cast(widened(x.dtype()), x); }

Expr pick(const Exprs& items, const Expr& position) {
  Expr picked = items.back();
  for (size_t n = items.size() - 1; n-- > 0;) picked = select(equal(position, n), items[n], picked);
  return picked;
}

int normalize_axis(OpContext& ctx, int64_t axis, int rank) {
  return static_cast<int>(*normalize_axis(ctx, Expr(axis), rank).as_int());
}

Expr normalize_axis(OpContext& ctx, const Expr& axis, int rank) {
  const Expr from_start = select(less(axis, 0), axis + rank, axis);
  ctx.require(in_range(from_start, rank), "axis {} is out of range for rank {}", {axis, rank});
  return from_start;
}

Values for_each_axis(OpContext& ctx, const Expr& axis, int rank, FunctionRef<Values(int)> each) {
  if (rank == 0) ctx.fail("a scalar has no axis");
  return ctx.for_each_value(normalize_axis(ctx, axis, rank), 0, rank, "the axis",
                            [&](int64_t known) { return each(static_cast<int>(known)); });
}

Exprs flag_axes(OpContext& ctx, const Exprs& axes, int rank) {
  if (std::ssize(axes) > rank) ctx.fail(fmt::format("{} axes are too many for rank {}", axes.size(), rank));
  Exprs flags(rank, boolean(false));
  for (const Expr& listed : axes) {
    const Expr axis = normalize_axis(ctx, listed, rank);
    ctx.require(~pick(flags, axis), "axis {} is given twice", {axis});
    for (int k = 0; k < rank; ++k) flags[k] = flags[k] | equal(axis, k);
  }
  return flags;
}

void require_min_rank(OpContext& ctx, const Value* tensor, int rank) {
  if (tensor->rank() >= rank) return;
  ctx.fail(fmt::format("expected a rank of at least {}, but got shape {}", rank, describe_shape(tensor->shape())));
}

Shape require_same_shape(OpContext& ctx, const Shape& a, const Shape& b, std::string_view what) {
  if (a.size() != b.size()) {
    ctx.fail(fmt::format("{} must have one shape, not {} and {}", what, describe_shape(a), describe_shape(b)));
  }
  Shape shape;
  for (size_t axis = 0; axis < a.size(); ++axis) {
    shape.push_back(ctx.require_equal(a[axis], b[axis], fmt::format("the sizes of {}", what)));
  }
  return shape;
}

void require_indices(OpContext& ctx, Value* indices, const Expr& limit, const Expr& unused) {
  if (!is_integer(indices->dtype())) {
    ctx.fail(fmt::format("indices cannot have type {}", to_string(indices->dtype())));
  }
  const auto is_valid = [&](const Exprs& i) {
    const Expr valid = in_range(to_size(load(indices, i)), limit);
    return unused ? valid | unused : valid;
  };
  ctx.require_all(indices->shape(), is_valid, "an index is not in [0, {})", {limit});
}

Shape broadcast_shapes(OpContext& ctx, const Shape& a, const Shape& b) {
  const size_t rank = std::max(a.size(), b.size());
  const auto size = [&](const Shape& shape, size_t axis) {
    return axis + shape.size() < rank ? Expr(1) : ctx.builder().resolve(shape[axis + shape.size() - rank]);
  };
  Shape result;
  for (size_t axis = 0; axis < rank; ++axis) result.push_back(broadcast_sizes(ctx, size(a, axis), size(b, axis)));
  return ctx.builder().resolve(result);
}

Exprs broadcast_position(const Builder& b, const Shape& shape, const Shape& result, const Exprs& position) {
  const size_t skipped = result.size() - shape.size();
  Exprs read;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const Expr size = b.resolve(shape[axis]);
    const Expr& i = position[skipped + axis];
    if (size.as_int() == 1) {
      read.emplace_back(0);
    } else if (size == b.resolve(result[skipped + axis])) {
      read.push_back(i);
    } else {
      read.push_back(i * cast(DType::I64, b.resolve(not_equal(size, 1))));
    }
  }
  return read;
}

}  // namespace ingot::tf

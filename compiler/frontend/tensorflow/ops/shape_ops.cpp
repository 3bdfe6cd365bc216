// Ops that read a shape, or give a tensor another one.
#include <fmt/core.h>

#include <algorithm>

#include "compiler/frontend/limits.h"
#include "compiler/frontend/tensorflow/ops/common.h"

namespace ingot::tf {

using namespace ir;

namespace {

Value* pack_sizes(Builder& b, DType dtype, Exprs sizes) {
  for (Expr& size : sizes) size = cast(dtype, size);
  return b.pack(dtype, sizes);
}

DType size_type(OpContext& ctx) {
  const DType dtype = ctx.dtype_attr("out_type", DType::I32);
  if (dtype != DType::I32 && dtype != DType::I64) ctx.fail("out_type must be int32 or int64");
  return dtype;
}

void import_shapes(OpContext& ctx) {
  for (int n = 0; n < ctx.input_count(); ++n)
    ctx.set_output(n, pack_sizes(ctx.builder(), size_type(ctx), ctx.input_shape(n)));
}

void import_size(OpContext& ctx) {
  const Expr count = product(ctx.input_shape(0));
  if (size_type(ctx) == DType::I32) require_size(ctx, count, "a size held in int32");
  ctx.set_output(0, ctx.builder().scalar(cast(size_type(ctx), count)));
}

void import_ensure_shape(OpContext& ctx) {
  if (const auto expected = ctx.node().get<PartialShape>("shape")) {
    Value* x = ctx.input_of_rank(0, static_cast<int>(expected->size()));
    for (int axis = 0; axis < x->rank(); ++axis) {
      if ((*expected)[axis] >= 0)
        ctx.require_equal(x->size(axis), (*expected)[axis], "the actual and the expected size");
    }
  }
  ctx.set_output(0, ctx.input(0));
}

Expr product_without_zeros(Exprs sizes) {
  for (Expr& size : sizes) size = maximum(size, 1);
  return product(sizes);
}

// The size that -1 stands for. Where a given size is 0, TensorFlow leaves the zeros of both shapes out.
Expr infer_size(const Builder& b, const Shape& from, const Exprs& given) {
  const Expr total = product(from), known = product(given);
  Expr quotient = total / known;
  if (!known.is_zero() && quotient * known == total) return quotient;
  return select(b.resolve(equal(known, 0) & equal(quotient, 0)),
                product_without_zeros(from) / product_without_zeros(given), quotient);
}

// Sizes whose product wraps around could pass for the right number of elements.
void require_no_overflow(OpContext& ctx, const Exprs& sizes) {
  constexpr double kLimit = 0x1p62;
  double bound = 1;
  Expr count = one(DType::F64);
  for (const Expr& size : sizes) {
    bound *= static_cast<double>(std::clamp<int64_t>(size.range().high, 1, kMaxSize));
    count = count * cast(DType::F64, maximum(size, 1));
  }
  if (bound > kLimit) ctx.require(less_equal(count, kLimit), "the new shape has too many elements");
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

void import_reshape(OpContext& ctx) {
  Builder& b = ctx.builder();
  if (ctx.input(1)->rank() > 1) ctx.fail("the new shape must be a vector");
  const Shape from = ctx.input_shape(0);
  Exprs shape = ctx.input_ints(1);
  if (shape.size() > kMaxRank) ctx.fail(fmt::format("its result has more than {} axes", kMaxRank));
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
  ctx.require(less_equal(wildcards, 1), "only one size may be -1");

  for (const Expr& size : given) {
    if (!is_old_size(size)) require_size(ctx, size, "a size");
  }
  const Expr inferred = infer_size(b, from, given);
  for (size_t axis = 0; axis < shape.size(); ++axis) shape[axis] = select(is_wildcard[axis], inferred, shape[axis]);
  const Expr counts_match = equal(product(shape), product(from));
  if (!counts_match.is_true() || static_shape(given)) require_no_overflow(ctx, given);
  ctx.require(counts_match, "a tensor of {} elements does not fit a shape of {}", {product(from), product(shape)});
  ctx.set_output(0, b.reshape(ctx.input(0), shape));
}

void import_squeeze(OpContext& ctx) {
  const Shape from = ctx.input_shape(0);
  const Ints listed = ctx.node().get("squeeze_dims", Ints{});
  std::vector<bool> is_listed(from.size());
  for (int64_t axis : listed) is_listed[normalize_axis(ctx, axis, static_cast<int>(from.size()))] = true;
  Shape shape;
  for (size_t axis = 0; axis < from.size(); ++axis) {
    if (is_listed[axis]) {
      ctx.require(equal(from[axis], 1), "axis {} has size {}, so it cannot be squeezed", {axis, from[axis]});
    } else if (!listed.empty()) {
      shape.push_back(from[axis]);
    } else if (from[axis].as_int() != 1) {
      ctx.require(not_equal(from[axis], 1),
                  "the free size of axis {} is 1, which would change the result's rank; compile with that size fixed "
                  "at 1, or give Squeeze its axes",
                  {axis});
      shape.push_back(from[axis]);
    }
  }
  ctx.set_output(0, ctx.builder().reshape(ctx.input(0), shape));
}

void import_expand_dims(OpContext& ctx) {
  Value* x = ctx.input(0);
  ctx.set_outputs(for_each_axis(ctx, ctx.input_int(1), x->rank() + 1, [&](int axis) {
    return Values{ctx.builder().reshape(x, insert_axis(x->shape(), axis, 1))};
  }));
}

void import_broadcast_to(OpContext& ctx) {
  ctx.input_of_rank(1, 1);
  const Shape from = ctx.input_shape(0), shape = ctx.input_sizes(1);
  if (from.size() > shape.size()) {
    ctx.fail(fmt::format("shape {} does not broadcast to {}", describe_shape(from), describe_shape(shape)));
  }
  for (size_t back = 1; back <= from.size(); ++back) {
    const Expr &size = from[from.size() - back], &wanted = shape[shape.size() - back];
    ctx.require(equal(size, wanted) | equal(size, 1), "size {} does not broadcast to {}", {size, wanted});
  }
  ctx.set_output(0, broadcast_to(ctx.builder(), ctx.input(0), shape));
}

void import_broadcast_args(OpContext& ctx) {
  const DType dtype = ctx.input_of_rank(0, 1)->dtype();
  ctx.input_of_rank(1, 1);
  const Shape first = ctx.input_sizes(0);
  ctx.set_output(0, pack_sizes(ctx.builder(), dtype, broadcast_shapes(ctx, first, ctx.input_sizes(1))));
}

void import_concat_offset(OpContext& ctx) {
  const Exprs first = ctx.input_ints(1);
  const Expr axis = normalize_axis(ctx, ctx.input_int(0), static_cast<int>(first.size()));
  Exprs offset(first.size(), Expr(0));
  for (int n = 1; n < ctx.input_count(); ++n) {
    const Exprs shape = ctx.input_ints(n);
    ctx.set_output(n - 1, pack_sizes(ctx.builder(), ctx.input_of_rank(n, 1)->dtype(), offset));
    if (shape.size() != first.size()) ctx.fail("the shapes differ in rank");
    for (size_t k = 0; k < shape.size(); ++k) {
      ctx.require(equal(axis, k) | equal(shape[k], first[k]), "sizes {} and {} differ", {first[k], shape[k]});
      offset[k] = offset[k] + select(equal(axis, k), shape[k], 0);
    }
  }
}

void import_unravel_index(OpContext& ctx) {
  Value* flat = ctx.input(0);
  if (flat->rank() > 1) ctx.fail("the indices must be a scalar or a vector");
  ctx.input_of_rank(1, 1);
  const Shape shape = ctx.input_sizes(1);
  if (shape.empty()) ctx.fail("the shape must not be empty");
  require_indices(ctx, flat, product(shape));
  ctx.set_output(0, ctx.builder().compute(insert_axis(flat->shape(), 0, shape.size()), [&](const Exprs& i) {
    return cast(flat->dtype(), pick(unflatten_index(to_size(load(flat, axes_from(i, 1))), shape), i[0]));
  }));
}

}  // namespace

void add_shape_ops(OpTable& table) {
  table.begin_family("Shapes");
  table.add({"Shape", "ShapeN"}, import_shapes);
  table.add({"Size"}, import_size);
  table.add({"Rank"},
            [](OpContext& ctx) { ctx.set_output(0, ctx.builder().scalar(integer(DType::I32, ctx.input(0)->rank()))); });
  table.add({"EnsureShape"}, import_ensure_shape);
  table.add({"Reshape"}, import_reshape,
            {.limits = "If several free sizes are 0, the size inferred for -1 may be 0 where TensorFlow's is not."});
  table.add({"Squeeze"}, import_squeeze,
            {.limits = "Without `squeeze_dims`, a free size that turns out to be 1 fails the call."});
  table.add({"ExpandDims"}, import_expand_dims);
  table.add({"BroadcastTo"}, import_broadcast_to);
  table.add({"BroadcastArgs"}, import_broadcast_args);
  table.add({"ConcatOffset"}, import_concat_offset);
  table.add({"UnravelIndex"}, import_unravel_index);
}

}  // namespace ingot::tf

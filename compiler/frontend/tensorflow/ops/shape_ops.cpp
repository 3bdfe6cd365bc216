// Ops that read a shape, or give a tensor another one.
#include <fmt/core.h>

#include <algorithm>

#include "compiler/frontend/limits.h"
#include "compiler/frontend/tensorflow/ops/common.h"
#include "compiler/frontend/tensorflow/ops/training/broadcast_gradient.h"
#include "compiler/frontend/tensorflow/translate/node_context.h"
#include "compiler/tensor/shared_ops.h"
#include "compiler/tensor/zero_sizes.h"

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
  if (import_unranked_shape(ctx)) return;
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

// With both sizes 0, TensorFlow reshapes [a, b] by [a, -1] to [0, 1], where cancelling the free sizes gives [0, 0].
// The exact size hides that it is b, so it is taken only where nothing has to agree with it.
Value* with_size_inferred_from_nothing(Builder& b, Value* reshaped, const Shape& from, int axis) {
  const Shape shape = b.resolve(reshaped->shape()), given = remove_axis(shape, axis);
  if (shape[axis].is_constant()) return reshaped;
  const Expr size = size_inferred_without_zeros(from, given);
  return b.reshape(reshaped, with_axis(shape, axis, select(b.resolve(equal(product(given), 0)), size, shape[axis])));
}

void import_reshape(NodeContext& ctx) {
  if (import_unranked_reshape(ctx)) return;
  if (ctx.input(1)->rank() > 1) ctx.fail("the new shape must be a vector");
  const Exprs shape = ctx.input_ints(1);
  if (shape.size() > kMaxRank) ctx.fail(fmt::format("its result has more than {} axes", kMaxRank));
  Value* result = reshape(ctx, ctx.input(0), shape);
  const auto axis = static_cast<int>(std::ranges::find(shape, Expr(-1)) - shape.begin());
  if (axis < result->rank() && !ctx.translator().plan().is_before_join[ctx.id()])
    result = with_size_inferred_from_nothing(ctx.builder(), result, ctx.input_shape(0), axis);
  ctx.set_output(0, result);
}

void import_squeeze(OpContext& ctx) {
  ctx.set_output(0, squeeze(ctx, ctx.input(0), ctx.node().get("squeeze_dims", Ints{})));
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
  table.add({"Reshape"}, with_items(import_reshape),
            {.limits = "If several free sizes are 0 and the result later meets another computed tensor, the size "
                       "inferred for -1 may be 0 where TensorFlow's is not."});
  table.add({"Squeeze"}, import_squeeze,
            {.limits = "Without `squeeze_dims`, an output keeps a free axis whose size is 1. Such a size fails the "
                       "call if the result goes into a variable or a TensorArray."});
  table.add({"ExpandDims"}, import_expand_dims);
  table.add({"BroadcastTo"}, import_broadcast_to);
  table.add({"BroadcastArgs"}, import_broadcast_args);
  table.add({"ConcatOffset"}, import_concat_offset);
  table.add({"UnravelIndex"}, import_unravel_index);
}

}  // namespace ingot::tf

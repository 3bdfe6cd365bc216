// Tensors made from a few scalars: fills, ranges and one-hot vectors.
#include "compiler/frontend/tensorflow/ops/common.h"
#include "compiler/frontend/tensorflow/ops/training/list_arithmetic.h"
#include "compiler/tensor/fill.h"

namespace ingot::tf {

using namespace ir;

namespace {

void import_fill(OpContext& ctx) {
  if (ctx.input(0)->rank() > 1) ctx.fail("the shape must be a vector");
  const Shape shape = ctx.input_sizes(0);
  ctx.set_output(0, ctx.builder().fill(shape, scalar_input(ctx, 1, kAllTypes)));
}

void import_empty(OpContext& ctx) {
  ctx.input_of_rank(0, 1);
  ctx.set_output(0, ctx.builder().fill(ctx.input_sizes(0), zero(ctx.dtype_attr("dtype"))));
}

void import_zeros_like(OpContext& ctx) {
  if (import_zeros_like_variant(ctx)) return;
  ctx.set_output(0, ctx.builder().fill(ctx.input_shape(0), zero(ctx.input(0)->dtype())));
}

void import_ones_like(OpContext& ctx) {
  ctx.set_output(0, ctx.builder().fill(ctx.input_shape(0), one(typed_input(ctx, 0, kNumbers | kBools)->dtype())));
}

void import_range(OpContext& ctx) {
  Builder& b = ctx.builder();
  const DType dtype = typed_inputs(ctx, 0, 3, kReals)[0]->dtype();
  const auto argument = [&](int index) {
    const Expr element = scalar_input(ctx, index, kReals);
    return is_integer(dtype) ? b.resolve(to_size(element)) : element;
  };
  const Expr start = argument(0), limit = argument(1), step = argument(2);
  ctx.require(not_equal(step, 0), "the step must not be 0");
  const Expr rises = greater(step, 0);
  ctx.require(select(rises, less_equal(start, limit), less_equal(limit, start)), "the step leads away from the limit");

  ctx.set_output(0, range(ctx, dtype, start, limit, step));
}

void import_lin_space(OpContext& ctx) {
  const Expr start = scalar_input(ctx, 0, kFloats), stop = scalar_input(ctx, 1, type_set(start.dtype()));
  const Expr count = require_size(ctx, ctx.input_int(2), "the length");
  ctx.require(greater(count, 0), "the length must not be 0");
  ctx.set_output(0, ctx.builder().compute({count}, [&](const Exprs& i) {
    const Expr step = (stop - start) / cast(start.dtype(), count - 1);
    return select(equal(i[0], 0), start,
                  select(equal(i[0], count - 1), stop, start + step * cast(start.dtype(), i[0])));
  }));
}

void import_one_hot(OpContext& ctx) {
  Value* hot = typed_input(ctx, 0, kIntegers);
  const Expr depth = require_size(ctx, ctx.input_int(1), "the depth");
  const Expr on = scalar_input(ctx, 2, kAllTypes), off = scalar_input(ctx, 3, type_set(on.dtype()));
  const int64_t listed_axis = ctx.node().get<int64_t>("axis", -1);
  if (listed_axis < -1) ctx.fail("the only negative axis allowed is -1");
  const int axis = normalize_axis(ctx, listed_axis, hot->rank() + 1);
  ctx.set_output(0, one_hot(ctx.builder(), hot, axis, depth, on, off));
}

}  // namespace

void add_fill_ops(OpTable& table) {
  table.begin_family("Fills and ranges");
  table.add({"Fill"}, import_fill);
  table.add({"Empty"}, import_empty);
  table.add({"ZerosLike"}, import_zeros_like);
  table.add({"OnesLike"}, import_ones_like);
  table.add({"Range"}, import_range);
  table.add({"LinSpace"}, import_lin_space);
  table.add({"OneHot"}, import_one_hot);
}

}  // namespace ingot::tf

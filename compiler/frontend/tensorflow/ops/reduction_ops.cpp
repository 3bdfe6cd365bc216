// Reductions and running totals.
#include <cmath>

#include "compiler/frontend/tensorflow/ops/common.h"
#include "compiler/frontend/tensorflow/ops/training/broadcast_gradient.h"
#include "compiler/tensor/complex_math.h"

namespace ingot::tf {

using namespace ir;

namespace {

Reduction read_reduction(OpContext& ctx) {
  if (ctx.input(1)->rank() > 1) ctx.fail("the axes must be a scalar or a vector");
  return {ctx, ctx.input(0), ctx.input_ints(1), ctx.node().get("keep_dims", false)};
}

ImportOp reduction_op(TypeSet types, Reducer reducer) {
  return [=](OpContext& ctx) {
    if (reducer == Reducer::Sum && import_sum_over_open_axes(ctx)) return;
    typed_input(ctx, 0, types);
    ctx.set_output(0, read_reduction(ctx).apply(reducer));
  };
}

void import_mean(OpContext& ctx) {
  typed_input(ctx, 0, kNumbers);
  ctx.set_output(0, read_reduction(ctx).mean());
}

void import_euclidean_norm(OpContext& ctx) {
  const DType dtype = typed_input(ctx, 0, kNumbers)->dtype();
  Value* sums =
      read_reduction(ctx).apply(Reducer::Sum, [](const Expr& x) { return real_part(widen(x) * conjugate(widen(x))); });
  ctx.set_output(0, map_elements(ctx.builder(), sums, [&](const Expr& sum) {
                   return cast(dtype, unary(ExprKind::Sqrt, is_integer(dtype) ? cast(DType::F64, sum) : sum));
                 }));
}

void import_l2_loss(OpContext& ctx) {
  Value* x = typed_input(ctx, 0, kFloats);
  const Exprs k = inner_indices(ctx.input_shape(0));
  Value* sum = ctx.builder().scalar(reduce(Reducer::Sum, k, widen(load(x, k)) * widen(load(x, k))));
  ctx.set_output(0, ctx.builder().scalar(cast(x->dtype(), load(sum) * 0.5)));
}

ImportOp arg_op(Reducer reducer) {
  return [reducer](OpContext& ctx) {
    Builder& b = ctx.builder();
    Value* x = typed_input(ctx, 0, kReals | kBools);
    const DType dtype = ctx.dtype_attr("output_type", DType::I64);
    if (!is_integer(dtype)) ctx.fail("output_type must be an integer type");
    ctx.set_outputs(for_each_axis(ctx, ctx.input_int(1), x->rank(), [&](int axis) {
      ctx.require(greater(x->size(axis), 0), "axis {} is empty", {axis});
      return Values{cast_tensor(b, dtype, position_of_extreme(b, reducer, x, axis))};
    }));
  };
}

// With `steps_to_first`, even the first element is the result of a step from `identity`.
void import_scan(OpContext& ctx, const Expr& identity, bool steps_to_first,
                 FunctionRef<Expr(const Expr&, const Expr&)> step) {
  Value* x = ctx.input(0);
  const ScanOptions options = {.exclusive = ctx.node().get("exclusive", false),
                               .reverse = ctx.node().get("reverse", false)};
  ctx.set_outputs(for_each_axis(ctx, ctx.input_int(1), x->rank(), [&](int axis) {
    Value* terms = !steps_to_first || options.exclusive ? x : ctx.builder().compute(x->shape(), [&](const Exprs& i) {
      return when(equal(i[axis], options.reverse ? x->size(axis) - 1 : Expr(0)), step(identity, load(x, i)),
                  load(x, i));
    });
    return Values{scan(ctx.builder(), terms, axis, identity, step, options)};
  }));
}

ImportOp scan_op(Reducer reducer) {
  return [reducer](OpContext& ctx) {
    import_scan(ctx, reducer_identity(reducer, typed_input(ctx, 0, kNumbers)->dtype()), false,
                [&](const Expr& total, const Expr& x) { return combine(reducer, total, x); });
  };
}

void import_cumulative_logsumexp(OpContext& ctx) {
  const Expr nothing = real(typed_input(ctx, 0, kFloats)->dtype(), -HUGE_VAL);
  import_scan(ctx, nothing, true, [](const Expr& total, const Expr& x) {
    // TensorFlow takes a NaN in `x` for a copy of the total.
    const Expr next = select(equal(x, x), x, total), high = maximum(total, next), low = minimum(total, next);
    return select(equal(high, -HUGE_VAL), high, high + unary(ExprKind::Log1p, unary(ExprKind::Exp, low - high)));
  });
}

}  // namespace

void add_reduction_ops(OpTable& table) {
  table.begin_family("Reductions");
  table.add({"Sum"}, reduction_op(kNumbers, Reducer::Sum));
  table.add({"Prod"}, reduction_op(kNumbers, Reducer::Product));
  table.add({"Min"}, reduction_op(kReals, Reducer::Min));
  table.add({"Max"}, reduction_op(kReals, Reducer::Max));
  table.add({"All"}, reduction_op(kBools, Reducer::Min));
  table.add({"Any"}, reduction_op(kBools, Reducer::Max));
  table.add({"Mean"}, import_mean);
  table.add({"EuclideanNorm"}, import_euclidean_norm);
  table.add({"L2Loss"}, import_l2_loss);
  table.add({"ArgMin"}, arg_op(Reducer::Min));
  table.add({"ArgMax"}, arg_op(Reducer::Max));
  table.add({"Cumsum"}, scan_op(Reducer::Sum));
  table.add({"Cumprod"}, scan_op(Reducer::Product));
  table.add({"CumulativeLogsumexp"}, import_cumulative_logsumexp);
}

}  // namespace ingot::tf

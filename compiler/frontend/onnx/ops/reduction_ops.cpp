// Reductions, running totals, and the losses that end in one.
#include <cmath>

#include "compiler/frontend/onnx/ops/common.h"

namespace ingot::onnx {

using namespace ir;

namespace {

using X = const Expr&;

Exprs reduced_axes(OpContext& ctx) {
  const Exprs axes = ctx.ints("axes", 1).value_or(Exprs());
  return ctx.flag("noop_with_empty_axes") || !axes.empty() ? axes : axis_range(0, ctx.input(0)->rank());
}

// Integers take roots and logarithms as f64.
Expr inexact(X x) { return is_float(x.dtype()) ? widen(x) : cast(DType::F64, x); }
Expr itself(X x) { return x; }
Expr square(X x) { return x * x; }
Expr magnitude(X x) { return is_unsigned(x.dtype()) ? x : unary(ExprKind::Abs, x); }
Expr root(X x) { return unary(ExprKind::Sqrt, inexact(x)); }
Expr logarithm(X x) { return unary(ExprKind::Log, inexact(x)); }

// finish(reduce(term(x)))
ImportOp reduction_op(TypeSet types, Reducer reducer, Expr (*term)(X) = itself, Expr (*finish)(X) = itself) {
  return [=](OpContext& ctx) {
    Value* x = typed_input(ctx, 0, types);
    const Reduction reduction(ctx, x, reduced_axes(ctx), ctx.flag("keepdims", true));
    Value* totals = reduction.apply(reducer, [&](X element) { return term(widen(element)); });
    ctx.set_output(0, map_elements(ctx.builder(), totals, [&](X total) { return cast(x->dtype(), finish(total)); }));
  };
}

void import_mean(OpContext& ctx) {
  ctx.set_output(0, Reduction(ctx, typed_input(ctx, 0, kReals), reduced_axes(ctx), ctx.flag("keepdims", true)).mean());
}

// The maximum is taken out first, so that the exponentials cannot overflow.
void import_log_sum_exp(OpContext& ctx) {
  Builder& b = ctx.builder();
  Value* x = typed_input(ctx, 0, kReals);
  const Exprs axes = reduced_axes(ctx);
  Value* shifts = map_elements(b, Reduction(ctx, x, axes, true).apply(Reducer::Max, inexact),
                               [](X top) { return select(is_finite(top), top, zero(top.dtype())); });
  Value* terms =
      map_broadcast(ctx, {x, shifts}, [](const Exprs& e) { return unary(ExprKind::Exp, inexact(e[0]) - e[1]); });
  Value* sums = Reduction(ctx, terms, axes, ctx.flag("keepdims", true)).apply(Reducer::Sum);
  shifts = b.reshape(shifts, sums->shape());
  ctx.set_output(0, b.compute(sums->shape(), [&](const Exprs& i) {
    return cast(x->dtype(), logarithm(load(sums, i)) + load(shifts, i));
  }));
}

ImportOp arg_op(Reducer reducer) {
  return [reducer](OpContext& ctx) {
    Builder& b = ctx.builder();
    Value* x = typed_input(ctx, 0, kReals);
    const int axis = ctx.axis("axis", 0, x->rank());
    const Expr size = b.resolve(x->size(axis));
    ctx.require(greater(size, 0), "axis {} is empty", {axis});
    const bool takes_last = ctx.flag("select_last_index");
    if (takes_last) x = reverse_axes(b, x, with_axis(Exprs(x->rank(), boolean(false)), axis, boolean(true)));
    Value* places = map_elements(b, position_of_extreme(b, reducer, x, axis), [&](X place) {
      return takes_last ? size - 1 - cast(DType::I64, place) : cast(DType::I64, place);
    });
    ctx.set_output(0, ctx.flag("keepdims", true) ? b.reshape(places, with_axis(x->shape(), axis, 1)) : places);
  };
}

ImportOp cumulative_op(Reducer reducer) {
  return [reducer](OpContext& ctx) {
    Value* x = typed_input(ctx, 0, kReals);
    const auto step = [&](X total, X term) { return combine(reducer, total, term); };
    const ScanOptions options{.exclusive = ctx.flag("exclusive"), .reverse = ctx.flag("reverse")};
    ctx.set_outputs(for_each_axis(ctx, ctx.input_int(1), x->rank(), [&](int axis) {
      return Values{scan(ctx.builder(), x, axis, reducer_identity(reducer, x->dtype()), step, options)};
    }));
  };
}

// log(exp(x) + exp(y))
Expr add_logarithms(X x, X y) {
  const Expr high = maximum(x, y), low = minimum(x, y);
  return select(is_finite(high), high + unary(ExprKind::Log1p, unary(ExprKind::Exp, low - high)), high);
}

void import_log_cumulative_sum_exp(OpContext& ctx) {
  Builder& b = ctx.builder();
  const DType dtype = typed_input(ctx, 0, kFloats)->dtype();
  Value* x = cast_tensor(b, widened(dtype), ctx.input(0));
  Value* totals = scan(b, x, ctx.axis("axis", 0, x->rank()), real(x->dtype(), -HUGE_VAL), add_logarithms);
  ctx.set_output(0, cast_tensor(b, dtype, totals));
}

// `logs` is [batch, classes, any axes...]. Input 1 has a class for each position, and input 2 may weigh the classes.
Value* negative_log_likelihood(OpContext& ctx, Value* logs) {
  Builder& b = ctx.builder();
  require_min_rank(ctx, logs, 2);
  Value* targets = typed_input(ctx, 1, kIntegers);
  const Shape shape =
      require_same_shape(ctx, targets->shape(), remove_axis(logs->shape(), 1), "the targets and the scores");
  Value* class_weights = ctx.has_input(2) ? typed_input(ctx, 2, type_set(logs->dtype())) : nullptr;
  if (class_weights) require_same_shape(ctx, class_weights->shape(), {logs->size(1)}, "the weights and the classes");
  const auto target = [&](const Exprs& i) { return to_size(load(targets, i)); };
  const auto counts = [&](const Exprs& i) {
    return ctx.has("ignore_index") ? not_equal(target(i), ctx.get<int64_t>("ignore_index")) : boolean(true);
  };
  ctx.require_all(
      shape, [&](const Exprs& i) { return ~counts(i) | in_range(target(i), logs->size(1)); },
      "a target is not a class");

  const Expr none = zero(logs->dtype());
  Value* weights = b.compute(shape, [&](const Exprs& i) {
    return when(counts(i), class_weights ? load(class_weights, {target(i)}) : one(logs->dtype()), none);
  });
  Value* losses = b.compute(shape, [&](const Exprs& i) {
    return when(counts(i), -load(logs, insert_axis(i, 1, target(i))) * load(weights, i), none);
  });
  const std::string_view reduction = ctx.choice("reduction", {"mean", "sum", "none"});
  if (reduction == "none") return losses;
  const auto total = [&](Value* terms) {
    return load(Reduction(ctx, terms, axis_range(0, terms->rank()), false).apply(Reducer::Sum));
  };
  const Expr sum = total(losses);
  return b.scalar(reduction == "sum" ? sum : sum / total(weights));
}

void import_cross_entropy(OpContext& ctx) {
  Builder& b = ctx.builder();
  Value* scores = typed_input(ctx, 0, kFloats);
  require_min_rank(ctx, scores, 2);
  const int last = scores->rank() - 1;
  Value* logs = move_axis(b, log_softmax(b, move_axis(b, scores, 1, last)), last, 1);
  ctx.set_outputs({negative_log_likelihood(ctx, logs), logs});
}

}  // namespace

void add_reduction_ops(OpTable& table) {
  table.begin_family("Reductions");
  table.add({"ReduceSum"}, reduction_op(kReals, Reducer::Sum));
  table.add({"ReduceProd"}, reduction_op(kReals, Reducer::Product));
  table.add({"ReduceMin"}, reduction_op(kReals | kBools, Reducer::Min));
  table.add({"ReduceMax"}, reduction_op(kReals | kBools, Reducer::Max));
  table.add({"ReduceL1"}, reduction_op(kReals, Reducer::Sum, magnitude));
  table.add({"ReduceL2"}, reduction_op(kReals, Reducer::Sum, square, root));
  table.add({"ReduceSumSquare"}, reduction_op(kReals, Reducer::Sum, square));
  table.add({"ReduceLogSum"}, reduction_op(kReals, Reducer::Sum, itself, logarithm));
  table.add({"ReduceLogSumExp"}, import_log_sum_exp);
  table.add({"ReduceMean"}, import_mean);
  table.add({"ArgMin"}, arg_op(Reducer::Min));
  table.add({"ArgMax"}, arg_op(Reducer::Max));
  table.add({"CumSum"}, cumulative_op(Reducer::Sum));
  table.add({"CumProd"}, cumulative_op(Reducer::Product));
  table.add({"LogCumSumExp"}, import_log_cumulative_sum_exp);

  table.begin_family("Normalisation and losses");
  table.add({"NegativeLogLikelihoodLoss"},
            [](OpContext& ctx) { ctx.set_output(0, negative_log_likelihood(ctx, typed_input(ctx, 0, kFloats))); });
  table.add({"SoftmaxCrossEntropyLoss"}, import_cross_entropy);
}

}  // namespace ingot::onnx

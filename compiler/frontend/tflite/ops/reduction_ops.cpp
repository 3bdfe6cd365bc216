// Reductions over axes and over segments, and ordering.
#include <algorithm>

#include "compiler/frontend/tflite/fixed_point.h"
#include "compiler/frontend/tflite/ops/common.h"
#include "compiler/tensor/reduction.h"
#include "compiler/tensor/rows.h"
#include "compiler/tensor/segments.h"
#include "compiler/tensor/shared_ops.h"

namespace ingot::tflite {

using namespace ir;

namespace {

// An axis may be listed twice.
Reduction reduction_of(OpContext& ctx, TypeSet allowed) {
  Value* x = typed_input(ctx, 0, allowed);
  Exprs axes;
  for (const Expr& listed : x->rank() == 0 ? Exprs() : ctx.input_ints(1)) {
    const Expr axis = normalize_axis(ctx, listed, x->rank());
    if (std::ranges::find(axes, axis) == axes.end()) axes.push_back(axis);
  }
  return {ctx, x, axes, ctx.options<schema::Reducer>().keeps_axes()};
}

ImportOp extreme(Reducer reducer, TypeSet allowed) {
  return [=](OpContext& ctx) {
    Value* found = reduction_of(ctx, allowed).apply(reducer);
    ctx.set_output(0, ctx.is_quantized(0) ? requantize(ctx, found, 0) : found);
  };
}

// A mean is a sum whose multiplier has been divided by the count, with as many more bits as fit.
Scaled divide(Multiplier multiplier, const Expr& count) {
  const Expr terms = cast(DType::I32, clamp(count, 1, INT32_MAX));
  const Expr bits = minimum(30 - headroom(terms), 31 + multiplier.exponent);
  const Expr fraction = (Expr(multiplier.fraction) << cast(DType::I64, bits)) / cast(DType::I64, terms);
  return {cast(DType::I32, fraction), multiplier.exponent - bits};
}

void sum_or_mean(OpContext& ctx, bool is_mean) {
  Builder& b = ctx.builder();
  const Reduction reduction = reduction_of(ctx, kReals);
  if (!ctx.is_quantized(0)) return ctx.set_output(0, is_mean ? reduction.mean() : reduction.apply(Reducer::Sum));
  const Quantization input = ctx.input_quantization(0);
  const QuantizedResult result(ctx);
  const Scaled factor =
      divide(to_multiplier(double{input.scale} / result.scale), is_mean ? reduction.count() : Expr(1));
  const Expr fraction = load(b.scalar(factor.fraction)), exponent = load(b.scalar(factor.exponent));
  Value* sums = reduction.apply(Reducer::Sum, [](const Expr& q) { return cast(DType::I32, q); });
  ctx.set_output(
      0, map_elements(b, sums, [&](const Expr& sum) {
        return result.store(rescale(sum - cast(DType::I32, reduction.count()) * input.zero_point, fraction, exponent));
      }));
}

void import_reduce_prod(OpContext& ctx) {
  refuse_quantized(ctx);
  ctx.set_output(0, reduction_of(ctx, kReals).apply(Reducer::Product));
}

DType index_type(const OpContext& ctx, int output) {
  if (!is_integer(ctx.output_type(output))) ctx.fail("positions must be integers");
  return ctx.output_type(output);
}

ImportOp position_of(Reducer reducer) {
  return [=](OpContext& ctx) {
    Builder& b = ctx.builder();
    Value* x = typed_input(ctx, 0, kReals | kBools);
    ctx.set_outputs(for_each_axis(ctx, ctx.input_int(1), x->rank(), [&](int axis) {
      ctx.require(greater(x->size(axis), 0), "the axis is empty");
      return Values{cast_tensor(b, index_type(ctx, 0), position_of_extreme(b, reducer, x, axis))};
    }));
  };
}

void import_top_k(OpContext& ctx) {
  const Values best = checked_top_k(ctx, typed_input(ctx, 0, kReals), ctx.input_int(1));
  ctx.set_outputs({best[0], cast_tensor(ctx.builder(), index_type(ctx, 1), best[1])});
}

void import_unique(OpContext& ctx) {
  Builder& b = ctx.builder();
  ctx.input_of_rank(0, 1);
  Value* x = typed_input(ctx, 0, kReals);
  const Groups groups = group_rows(b, x);
  ctx.set_outputs({take_rows(b, x, groups.first_row), cast_tensor(b, index_type(ctx, 1), groups.of_row)});
}

void import_segments(OpContext& ctx, Reducer reducer, const Expr& count) {
  refuse_quantized(ctx);
  Value* data = typed_input(ctx, 0, kReals);
  ctx.set_output(0, reduce_segments(ctx, reducer, data, typed_input(ctx, 1, kIntegers), count));
}

ImportOp unsorted_segments(Reducer reducer) {
  return [=](OpContext& ctx) { import_segments(ctx, reducer, ctx.input_int(2)); };
}

void import_segment_sum(OpContext& ctx) {
  ctx.input_of_rank(1, 1);
  Value* ids = typed_input(ctx, 1, type_set(DType::I32));
  const Expr largest = load(reduce_axis(ctx.builder(), Reducer::Max, ids, 0));
  import_segments(ctx, Reducer::Sum, maximum(to_size(largest) + 1, 0));
}

}  // namespace

void add_reduction_ops(OpTable& table) {
  table.begin_family("Reductions");
  table.add("SUM", [](OpContext& ctx) { sum_or_mean(ctx, false); });
  table.add("MEAN", [](OpContext& ctx) { sum_or_mean(ctx, true); });
  table.add("REDUCE_PROD", import_reduce_prod, "Not quantised.");
  table.add("REDUCE_MAX", extreme(Reducer::Max, kReals));
  table.add("REDUCE_MIN", extreme(Reducer::Min, kReals));
  table.add("REDUCE_ANY", extreme(Reducer::Max, kBools));
  table.add("REDUCE_ALL", extreme(Reducer::Min, kBools));
  table.add("ARG_MAX", position_of(Reducer::Max));
  table.add("ARG_MIN", position_of(Reducer::Min));
  table.add("TOPK_V2", import_top_k);
  table.add("UNIQUE", import_unique);
  table.add("SEGMENT_SUM", import_segment_sum);
  table.add("UNSORTED_SEGMENT_SUM", unsorted_segments(Reducer::Sum));
  table.add("UNSORTED_SEGMENT_PROD", unsorted_segments(Reducer::Product));
  table.add("UNSORTED_SEGMENT_MAX", unsorted_segments(Reducer::Max));
  table.add("UNSORTED_SEGMENT_MIN", unsorted_segments(Reducer::Min));
}

}  // namespace ingot::tflite

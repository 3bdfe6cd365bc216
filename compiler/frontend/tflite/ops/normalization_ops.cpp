// Softmax and other ops that divide by a total along the last axis.
#include <cmath>

#include "compiler/frontend/tflite/fixed_point.h"
#include "compiler/frontend/tflite/int16_functions.h"
#include "compiler/frontend/tflite/ops/common.h"
#include "compiler/ir/range.h"
#include "compiler/tensor/normalization.h"
#include "compiler/tensor/reduction.h"

namespace ingot::tflite {

using namespace ir;

namespace {

// Differences of logits are Q5, and sums of their exponentials Q12.
constexpr int kLogitBits = 5, kSumBits = 12;

Exprs row_of(const Exprs& position) { return remove_axis(position, static_cast<int>(position.size()) - 1); }

Value* sum_rows(Builder& b, Value* x, FunctionRef<Expr(const Exprs&)> term) {
  return b.compute(row_of(x->shape()), [&](const Exprs& i) {
    const Exprs k = inner_indices({b.resolve(x->size(-1))});
    return reduce(Reducer::Sum, k, term(join_axes({i, k})));
  });
}

Value* rows_input(OpContext& ctx) {
  Value* x = typed_input(ctx, 0, ctx.is_quantized(0) ? kQuantized : kFloats);
  require_min_rank(ctx, x, 1);
  return x;
}

// Each 8-bit logit is at most 255 below the largest of its row, so its exponential comes from a table.
struct Exponentials {
  Exponentials(Builder& b, Value* x, double scale) : logits(x), maxima(reduce_axis(b, Reducer::Max, x, x->rank() - 1)) {
    const double steps = std::ldexp(scale, 31 - kLogitBits);
    to_fixed = to_multiplier(steps);
    // Further below the largest, Q5 would overflow. The exponential is 0 there.
    reach = steps < 1 << 30 ? std::floor(std::ldexp((1 << kLogitBits) - 1, 31 - kLogitBits - to_fixed.exponent)) : 0;
    table = b.compute({256}, [&](const Exprs& i) {
      const Expr below = cast(DType::I32, i[0]);
      return select(less_equal(below, reach), exp_of_negative(rescale(-below, to_fixed), kLogitBits), zero(DType::I32));
    });
    // Q12 holds 4,095 ones.
    const DType wide = b.resolve(x->size(-1)).range().high < 1 << kSumBits ? DType::I32 : DType::I64;
    Value* totals = sum_rows(b, x, [&](const Exprs& i) { return cast(wide, round_shift(at(i), kSumBits)); });
    sums = map_elements(b, totals, [&](const Expr& total) {
      return wide == DType::I32 ? total : cast(DType::I32, minimum(total, INT32_MAX));
    });
  }

  Expr below_largest(const Exprs& i) const { return centred(load(maxima, row_of(i)), 0) - centred(load(logits, i), 0); }
  Expr at(const Exprs& i) const { return load(table, {below_largest(i)}); }

  Value *logits, *maxima, *table, *sums;
  Multiplier to_fixed;
  double reach;
};

Value* softmax8(OpContext& ctx, Value* x, double scale) {
  Builder& b = ctx.builder();
  const DType dtype = ctx.output_type();
  if (!(type_set(dtype) & kQuantized)) ctx.fail("the result must be an integer of 8 or 16 bits");
  const Exponentials exponentials(b, x, scale);
  Value* fractions =
      map_elements(b, exponentials.sums, [](const Expr& sum) { return reciprocal(sum, kSumBits).fraction; });
  Value* shifts = map_elements(b, exponentials.sums, [&](const Expr& sum) {
    return 31 - 8 * byte_size(dtype) - reciprocal(sum, kSumBits).exponent;
  });
  return b.compute(x->shape(), [&](const Exprs& i) {
    const Expr shift = load(shifts, row_of(i));
    const Expr steps = round_shift(mul_high(exponentials.at(i), load(fractions, row_of(i))), shift);
    return cast(dtype, saturate(dtype, select(less(shift, 32), steps, zero(DType::I32)) + type_range(dtype).low));
  });
}

// Tables give exp on [-10, 0] and 1 / (1 + x) on [0, 1].
Value* softmax16(Builder& b, Value* x, double scale) {
  constexpr float kSteps = 65535;
  const Quantization unit{2 / kSteps, 0};
  Value* exp_samples =
      sample_function(b, {10 / kSteps, INT16_MAX}, unit, [](float number) { return std::exp(number); });
  Value* inverse_samples =
      sample_function(b, {1 / kSteps, INT16_MIN}, unit, [](float number) { return 1 / (1 + number); });
  Value* maxima = reduce_axis(b, Reducer::Max, x, x->rank() - 1);
  Value* exponentials = b.compute(x->shape(), [&](const Exprs& i) {
    const Expr difference = centred(load(x, i), 0) - centred(load(maxima, row_of(i)), 0);
    const Expr steps = rescale(difference, to_multiplier(scale / (10.0 / kSteps)));
    return cast(DType::I16, interpolate(exp_samples, saturate(DType::I16, steps + INT16_MAX)));
  });
  Value* sums = sum_rows(b, x, [&](const Exprs& i) { return centred(load(exponentials, i), 0); });
  Value* shifts = map_elements(b, sums, headroom);
  Value* inverses = b.compute(sums->shape(), [&](const Exprs& i) {
    const Expr from_one_to_two = round_shift(load(sums, i) << load(shifts, i), 14);
    return interpolate(inverse_samples, saturate(DType::I16, from_one_to_two - (3 << 15)));
  });
  return b.compute(x->shape(), [&](const Exprs& i) {
    const Expr share = centred(load(exponentials, i), 0) * load(inverses, row_of(i));
    return cast(DType::I16, clamp(round_shift(share, 30 - load(shifts, row_of(i))), 0, INT16_MAX));
  });
}

void import_softmax(OpContext& ctx) {
  Builder& b = ctx.builder();
  Value* x = rows_input(ctx);
  const double beta = ctx.options<schema::Softmax>().beta();
  if (!ctx.is_quantized(0))
    return ctx.set_output(0, softmax(b, map_elements(b, x, [&](const Expr& logit) { return logit * beta; })));
  if (!(beta > 0)) ctx.fail("beta must be positive");
  const double scale = beta * ctx.input_quantization(0).scale;
  ctx.set_output(0, x->dtype() == DType::I16 ? softmax16(b, x, scale) : softmax8(ctx, x, scale));
}

// The format fixes an 8-bit result: it counts in sixteenths, down from the type's largest number.
void import_log_softmax(OpContext& ctx) {
  Builder& b = ctx.builder();
  Value* x = rows_input(ctx);
  if (!ctx.is_quantized(0)) return ctx.set_output(0, log_softmax(b, x));
  const DType dtype = x->dtype();
  if (dtype == DType::I16) ctx.refuse_form("int16 tensors");
  const Exponentials exponentials(b, x, ctx.input_quantization(0).scale);
  const Multiplier to_fixed = exponentials.to_fixed;
  Value* logs = map_elements(b, exponentials.sums, fixed_log);
  // How far below the largest a logit must be for its result to overflow Q5.
  Value* limits = map_elements(b, logs, [&](const Expr& log) {
    const Multiplier back = to_multiplier(std::ldexp(1, 31 - to_fixed.exponent) / to_fixed.fraction);
    return minimum(-rescale(log + INT32_MIN, back), exponentials.reach + 1);
  });
  ctx.set_output(0, b.compute(x->shape(), [&](const Exprs& i) {
    const Expr below = exponentials.below_largest(i);
    const Expr steps = round_shift(rescale(-below, to_fixed) - load(logs, row_of(i)), 31 - kLogitBits - 4);
    const Range range = type_range(dtype);
    return cast(dtype, select(less(below, load(limits, row_of(i))), saturate(dtype, steps + range.high),
                              integer(DType::I32, range.low)));
  }));
}

// The format fixes an 8-bit result: it counts in 128ths, from the middle of the type's range.
void import_l2_normalization(OpContext& ctx) {
  Builder& b = ctx.builder();
  Value* x = rows_input(ctx);
  if (ctx.options<schema::L2Norm>().activation() != Activation::None) ctx.refuse_form("a fused activation");
  if (!ctx.is_quantized(0)) {
    Value* squares = sum_rows(b, x, [&](const Exprs& i) { return load(x, i) * load(x, i); });
    Value* norms = map_elements(b, squares, [](const Expr& sum) { return maximum(unary(ExprKind::Sqrt, sum), 1e-6); });
    return ctx.set_output(0,
                          b.compute(x->shape(), [&](const Exprs& i) { return load(x, i) / load(norms, row_of(i)); }));
  }
  const DType dtype = x->dtype();
  if (dtype == DType::I16) ctx.refuse_form("int16 tensors");
  const auto element = [&](const Exprs& i) { return centred(load(x, i), ctx.input_quantization(0).zero_point); };
  Value* squares = sum_rows(b, x, [&](const Exprs& i) { return element(i) * element(i); });
  Value* fractions = map_elements(b, squares, [](const Expr& sum) { return reciprocal_root(sum).fraction; });
  Value* exponents = map_elements(b, squares, [](const Expr& sum) { return reciprocal_root(sum).exponent; });
  ctx.set_output(0, b.compute(x->shape(), [&](const Exprs& i) {
    const Expr fraction = load(fractions, row_of(i)), exponent = load(exponents, row_of(i));
    const Expr steps = dtype == DType::I8 ? rescale(element(i), fraction, exponent + 7)
                                          : rescale(element(i) * 128, fraction, exponent) + 128;
    return cast(dtype, saturate(dtype, steps));
  }));
}

void import_local_response(OpContext& ctx) {
  const auto& options = ctx.options<schema::LocalResponse>();
  ctx.input_of_rank(0, 4);
  const Expr radius = require_size(ctx, options.radius(), "the radius");
  ctx.set_output(0, normalize_local_response(ctx.builder(), typed_input(ctx, 0, kF32),
                                             {radius, radius, options.bias(), options.alpha(), options.beta()}));
}

}  // namespace

void add_normalization_ops(OpTable& table) {
  table.begin_family("Activations");
  table.add("SOFTMAX", import_softmax);
  table.add("LOG_SOFTMAX", import_log_softmax, "No int16.");
  table.add("L2_NORMALIZATION", import_l2_normalization);
  table.add("LOCAL_RESPONSE_NORMALIZATION", import_local_response);
}

}  // namespace ingot::tflite

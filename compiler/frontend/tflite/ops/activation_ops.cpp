// Activations of one element. On 8-bit tensors each is a table, unless it only clamps.
#include <cmath>

#include "compiler/frontend/tflite/fixed_point.h"
#include "compiler/frontend/tflite/int16_functions.h"
#include "compiler/frontend/tflite/ops/common.h"

namespace ingot::tflite {

using namespace ir;

namespace {

// A rectifier that keeps the scale is cheaper than a table.
void rectify(OpContext& ctx, Activation activation, std::optional<float> ceiling = std::nullopt) {
  Builder& b = ctx.builder();
  if (!ctx.is_quantized(0)) {
    return ctx.set_output(0, map_elements(b, typed_input(ctx, 0, kReals), [&](const Expr& x) {
                            return ceiling ? clamp(x, 0, *ceiling) : apply_activation(ctx, activation, x);
                          }));
  }
  QuantizedResult result(ctx, activation);
  if (ceiling) result.high = *result.store_rounded(real(DType::F32, *ceiling / result.scale)).as_int();
  if (ctx.input_quantization(0) == ctx.output_quantization()) {
    return ctx.set_output(0, map_elements(b, ctx.input(0), [&](const Expr& q) { return result.limit(centred(q, 0)); }));
  }
  const Multiplier ratio = to_multiplier(double{ctx.input_quantization(0).scale} / result.scale);
  map_centred(ctx, [&](const Expr& x) { return result.store(rescale(x, ratio)); });
}

void import_leaky_relu(OpContext& ctx) {
  const float slope = ctx.options<schema::LeakyRelu>().alpha();
  if (!ctx.is_quantized(0))
    return map_real_function(ctx, [&](const Expr& x) { return activate("LeakyRelu", x, slope); });
  const QuantizedResult result(ctx);
  const double scale = ctx.input_quantization(0).scale;
  const Multiplier above = to_multiplier(scale / result.scale), below = to_multiplier(scale * slope / result.scale);
  map_centred(ctx,
              [&](const Expr& x) { return result.store(select(less(x, 0), rescale(x, below), rescale(x, above))); });
}

// In the steps that logistic16 and tanh16 take.
Expr to_table_steps(const Expr& x, float scale) {
  constexpr int kMaxShift = 30;
  double factor = 3 * 4096.0 * scale;
  int shift = 0;
  for (; factor <= 32767 / 2.0 && shift <= kMaxShift; ++shift) factor *= 2;
  return (x * std::trunc(factor) + ((int64_t{1} << shift) >> 1)) >> shift;
}

// LOGISTIC and TANH. The format fixes the scales of their signed results.
void squash(OpContext& ctx, ExprKind kind) {
  const bool is_tanh = kind == ExprKind::Tanh;
  const DType dtype = ctx.input(0)->dtype();
  if (!ctx.is_quantized(0) || dtype == DType::U8)
    return map_real_function(ctx, [&](const Expr& x) { return unary(kind, x); });
  const float scale = ctx.input_quantization(0).scale;
  if (dtype == DType::I16) {
    return map_centred(ctx, [&](const Expr& x) {
      return cast(dtype, (is_tanh ? tanh16 : logistic16)(ctx.builder(), to_table_steps(x, scale)));
    });
  }
  constexpr int kIntegerBits = 4;
  const Multiplier to_fixed = to_multiplier(std::ldexp(scale, 31 - kIntegerBits));
  const double radius = std::floor(std::ldexp((1 << kIntegerBits) - 1, 31 - kIntegerBits - to_fixed.exponent));
  map_centred(ctx, [&](const Expr& x) {
    const Expr fixed = rescale(x, to_fixed);
    const Expr steps = is_tanh ? round_shift(fixed_tanh(fixed, kIntegerBits), 31 - 7)
                               : round_shift(fixed_logistic(fixed, kIntegerBits), 31 - 8) - 128;
    const Expr lowest = integer(DType::I32, INT8_MIN), highest = integer(DType::I32, INT8_MAX);
    return cast(dtype, select(less_equal(x, -radius), lowest,
                              select(greater_equal(x, radius), highest, saturate(dtype, steps))));
  });
}

// x * relu6(x + 3) / 6. TFLite defines the 8-bit form in 16-bit fixed point.
void import_hard_swish(OpContext& ctx) {
  if (!ctx.is_quantized(0))
    return map_real_function(ctx, [](const Expr& x) { return x * clamp(x + 3, 0, 6) * (1.0 / 6); });
  if (ctx.input(0)->dtype() == DType::I16) ctx.refuse_form("int16 tensors");
  const QuantizedResult result(ctx);
  // LiteRT, which defines the uint8 form, divides in float32.
  const auto ratio_to = [&](float scale) {
    const double ratio = ctx.input_quantization(0).scale / 128.0 / scale;
    return to_multiplier(result.dtype == DType::U8 ? static_cast<float>(ratio) : ratio);
  };
  const Multiplier to_result = ratio_to(result.scale), to_gate = ratio_to(3.0f / 32768);
  if (to_result.exponent > 0) ctx.fail("the result's scale is too small for the input's");
  const auto times = [](const Expr& x, Multiplier factor) {
    return (x * std::min<int64_t>((int64_t{factor.fraction} + (1 << 15)) >> 16, INT16_MAX) + (1 << 14)) >> 15;
  };
  map_centred(ctx, [&](const Expr& x) {
    const Expr fine = x * 128;
    const int exponent = std::min(to_gate.exponent, 16);
    // From -1 at x = -3 to 1 at x = 3.
    const Expr ramp = exponent > 0
                          ? saturate(DType::I16, times(saturate(DType::I16, fine << (exponent - 1)), to_gate) * 2)
                          : round_shift(times(fine, to_gate), -exponent);
    const Expr gated = binary(ExprKind::Div, ((ramp + (1 << 15)) >> 1) * times(fine, to_result), 1 << 15);
    return result.store(round_shift(gated, -to_result.exponent));
  });
}

void activate_as(OpContext& ctx, std::string_view name) {
  map_real_function(ctx, [&](const Expr& x) { return activate(name, x, 0); });
}

}  // namespace

void add_activation_ops(OpTable& table) {
  table.begin_family("Activations");
  table.add("RELU", [](OpContext& ctx) { rectify(ctx, Activation::Relu); });
  table.add("RELU6", [](OpContext& ctx) { rectify(ctx, Activation::Relu6); });
  table.add("RELU_N1_TO_1", [](OpContext& ctx) { rectify(ctx, Activation::ReluMinus1To1); });
  table.add("RELU_0_TO_1", [](OpContext& ctx) { rectify(ctx, Activation::Relu, 1); });
  table.add("LEAKY_RELU", import_leaky_relu);
  table.add("LOGISTIC", [](OpContext& ctx) { squash(ctx, ExprKind::Sigmoid); });
  table.add("TANH", [](OpContext& ctx) { squash(ctx, ExprKind::Tanh); });
  table.add("HARD_SWISH", import_hard_swish);
  table.add("ELU", [](OpContext& ctx) { activate_as(ctx, "Elu"); });
  table.add("GELU", [](OpContext& ctx) {
    activate_as(ctx, ctx.options<schema::Gelu>().is_approximate() ? "GeluApproximate" : "GeluExact");
  });
}

}  // namespace ingot::tflite

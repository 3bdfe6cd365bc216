#include "compiler/frontend/tflite/ops/common.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "compiler/frontend/tflite/int16_functions.h"
#include "compiler/ir/range.h"

namespace ingot::tflite {

using namespace ir;

namespace {

struct Limits {
  std::optional<float> low, high;
};

Limits limits_of(const OpContext& ctx, Activation activation) {
  switch (activation) {
    case Activation::None: return {};
    case Activation::Relu: return {0, {}};
    case Activation::ReluMinus1To1: return {-1, 1};
    case Activation::Relu6: return {0, 6};
    default: ctx.refuse_form(fmt::format("fused activation {}", static_cast<int>(activation)));
  }
}

}  // namespace

Expr apply_activation(const OpContext& ctx, Activation activation, const Expr& x) {
  if (activation == Activation::Tanh && is_float(x.dtype())) return unary(ExprKind::Tanh, x);
  const auto [low, high] = limits_of(ctx, activation);
  if (low && x.dtype() == DType::C64) ctx.fail("complex numbers cannot have an activation");
  const Expr raised = low ? maximum(x, *low) : x;
  return high ? minimum(raised, *high) : raised;
}

QuantizedResult::QuantizedResult(const OpContext& ctx, Activation activation)
    : dtype(ctx.output_type()),
      scale(ctx.output_quantization().scale),
      zero_point(ctx.output_quantization().zero_point),
      low(type_range(dtype).low),
      high(type_range(dtype).high) {
  if (byte_size(dtype) > 2 && dtype != DType::I32) ctx.refuse_form("a quantised result of this type");
  const auto quantize = [&](float real) {
    const auto steps = static_cast<int64_t>(bits_from_double(DType::I32, std::round(real / scale)));
    return std::clamp(zero_point + steps, type_range(dtype).low, type_range(dtype).high);
  };
  const Limits limits = limits_of(ctx, activation);
  if (limits.low) low = quantize(*limits.low);
  if (limits.high) high = quantize(*limits.high);
}

Expr QuantizedResult::limit(const Expr& x) const {
  const Range range = x.range();
  return cast(dtype, range.low >= low && range.high <= high ? x : clamp(x, low, high));
}

Expr QuantizedResult::store_rounded(const Expr& steps) const {
  // Adding the float just below a half, and truncating, rounds every float correctly.
  const Expr nudge = real(DType::F32, std::nextafter(0.5f, 0.0f));
  const Expr near = clamp(steps, static_cast<double>(low - zero_point), static_cast<double>(high - zero_point));
  return cast(dtype, cast(DType::I32, near + select(less(near, 0), -nudge, nudge)) + zero_point);
}

Expr dequantize(const Expr& x, Quantization quantization) {
  return cast(DType::F32, centred(x, quantization.zero_point)) * quantization.scale;
}

Value* real_input(OpContext& ctx, int index) {
  Builder& b = ctx.builder();
  if (!ctx.is_quantized(index)) return cast_tensor(b, DType::F32, typed_input(ctx, index, kFloats));
  Value* x = ctx.input(index);
  const Tensor& declared = ctx.declared_input(index);
  if (declared.scales.size() == 1)
    return map_elements(b, x, [&](const Expr& q) { return dequantize(q, ctx.input_quantization(index)); });
  const int axis = normalize_axis(ctx, declared.quantized_axis, x->rank());
  const int64_t channels = std::ssize(declared.scales);
  ctx.require_equal(x->size(axis), channels, "the numbers of channels and of scales");
  Value* scales =
      b.constant(Array::from_doubles(DType::F32, {channels}, {declared.scales.begin(), declared.scales.end()}));
  Value* zero_points = b.constant(Array::from_ints(DType::I32, {channels}, declared.zero_points));
  return b.compute(x->shape(), [&](const Exprs& i) {
    return cast(DType::F32, cast(DType::I32, load(x, i)) - load(zero_points, {i[axis]})) * load(scales, {i[axis]});
  });
}

Value* requantize(OpContext& ctx, Value* tensor, int like_input) {
  const Tensor &from = ctx.declared_input(like_input), &to = ctx.declared_output();
  if (from.scales.size() != 1 || to.scales.size() != 1 ||
      ctx.input_quantization(like_input) == ctx.output_quantization())
    return tensor;
  const QuantizedResult result(ctx);
  const float ratio = from.scales[0] * (1 / result.scale), offset = static_cast<float>(-from.zero_points[0]) * ratio;
  return map_by_table(ctx.builder(), tensor,
                      [&](const Expr& q) { return result.store_rounded(cast(DType::F32, q) * ratio + offset); });
}

void refuse_quantized(const OpContext& ctx, int index) {
  if (ctx.is_quantized(index))
    ctx.refuse_form(fmt::format("quantised {} tensors", ctx.declared_input(index).type_name));
}

void map_real_function(OpContext& ctx, FunctionRef<Expr(const Expr&)> function) {
  Builder& b = ctx.builder();
  if (!ctx.is_quantized(0)) return ctx.set_output(0, map_elements(b, typed_input(ctx, 0, kFloats), function));
  Value* x = typed_input(ctx, 0, kQuantized);
  const Quantization input = ctx.input_quantization(0);
  if (x->dtype() == DType::I16) {
    // An expression of constants is a constant.
    Value* samples = sample_function(b, input, ctx.output_quantization(), [&](float number) {
      return static_cast<float>(bits_to_double(DType::F32, function(real(DType::F32, number)).bits()));
    });
    return ctx.set_output(
        0, map_elements(b, x, [&](const Expr& q) { return cast(DType::I16, interpolate(samples, centred(q, 0))); }));
  }
  const QuantizedResult result(ctx);
  ctx.set_output(0, map_by_table(b, x, [&](const Expr& q) {
                   return result.store_rounded(function(dequantize(q, input)) * (1 / result.scale));
                 }));
}

void map_centred(OpContext& ctx, FunctionRef<Expr(const Expr&)> formula) {
  const int32_t zero_point = ctx.input_quantization(0).zero_point;
  ctx.set_output(
      0, map_by_table(ctx.builder(), ctx.input(0), [&](const Expr& q) { return formula(centred(q, zero_point)); }));
}

Window slide(OpContext& ctx, const Shape& image, schema::Padding padding, const Exprs& taps, const Ints& strides,
             const Ints& dilations) {
  const auto is_positive = [](int64_t number) { return number > 0; };
  if (!std::ranges::all_of(strides, is_positive) || !std::ranges::all_of(dilations, is_positive)) {
    ctx.fail(fmt::format("the strides {} and dilations {} must be positive", to_string(strides), to_string(dilations)));
  }
  if (padding != schema::Padding::Same && padding != schema::Padding::Valid)
    ctx.fail("its padding is neither SAME nor VALID");
  return slide_window(ctx, image,
                      {taps, to_shape(strides), to_shape(dilations),
                       padding == schema::Padding::Same ? WindowPadding::Same : WindowPadding::Valid});
}

}  // namespace ingot::tflite

#include "compiler/frontend/tflite/ops/layer.h"

#include <fmt/core.h>

#include <algorithm>

namespace ingot::tflite {

using namespace ir;

namespace {

Expr rescale_rounding_once(const Expr& x, Multiplier multiplier) {
  const int bits = 31 - multiplier.exponent;
  const Expr nudge = (int64_t{1} << bits >> 1) - cast(DType::I64, less(x, 0));
  return cast(DType::I32, (cast(DType::I64, x) * multiplier.fraction + nudge) >> bits);
}

}  // namespace

Layer::Layer(OpContext& ctx, Operands operands)
    : ctx_(ctx),
      operands_(operands),
      input_(typed_input(ctx, operands.input, kF32 | kQuantized)),
      weights_(typed_input(ctx, operands.weights, kFloats | kQuantized)),
      bias_(ctx.optional_input(operands.bias)) {
  Builder& b = ctx.builder();
  const int axis = operands_.channel_axis = normalize_axis(ctx, operands.channel_axis, weights_.tensor->rank());
  const Expr channels = weights_.tensor->size(axis);
  if (bias_) {
    ctx.require_equal(product(bias_->shape()), channels, "the numbers of biases and of channels");
    if (input_.sum_type == DType::F32) bias_ = real_input(ctx, operands.bias);
    bias_ = b.reshape(bias_, {channels});
  }
  if (!ctx.is_quantized(operands.weights)) {
    if (input_.sum_type != DType::F32) ctx.fail("its input is an integer, and its weights have no scale");
    weights_ = real_input(ctx, operands.weights);
    return;
  }
  const Tensor& declared = ctx.declared_input(operands.weights);
  weight_scales_ = declared.scales;
  if (weight_scales_.size() > 1) {
    ctx.require_equal(channels, std::ssize(weight_scales_), "the numbers of channels and of scales");
    if (std::ranges::any_of(declared.zero_points, [](int64_t point) { return point != 0; }))
      ctx.refuse_form("a zero point for each channel");
  }
  weights_.zero_point = integer(DType::I32, declared.zero_points[0]);
  if (input_.sum_type != DType::F32) {
    choose_integer_sums();
    return;
  }
  // Old converters marked the signed weights of a dynamic-range layer as uint8.
  if (weights_.tensor->dtype() == DType::U8 && weights_.zero_point.is_zero())
    weights_.tensor = cast_tensor(b, DType::I8, weights_.tensor);
  weights_.sum_type = DType::F32;
}

void Layer::choose_integer_sums() {
  if (bias_ && bias_->dtype() != DType::I32 && bias_->dtype() != DType::I64)
    ctx_.fail("an integer layer's bias must be int32 or int64");
  input_.zero_point = integer(DType::I32, ctx_.input_quantization(operands_.input).zero_point);
  input_.sum_type = weights_.sum_type = may_overflow_32_bits() ? DType::I64 : DType::I32;
  rescales_in_64_bits_ = bias_ ? bias_->dtype() == DType::I64 : input_.tensor->dtype() == DType::I16;
}

// Sums over 8-bit inputs are 32-bit by definition. Those over int16 are narrowed to that if the weights allow it.
bool Layer::may_overflow_32_bits() const {
  if (input_.tensor->dtype() != DType::I16) return false;
  const std::optional<Array>& weights = weights_.tensor->constant;
  if (!weights || !input_.zero_point.is_zero() || !weights_.zero_point.is_zero()) return true;
  if (weights->size() == 0) return false;
  const Ints& shape = weights->shape();
  const int64_t run = element_count({shape.begin() + operands_.channel_axis + 1, shape.end()});
  Ints magnitudes(shape[operands_.channel_axis]);
  for (int64_t i = 0; i < weights->size(); ++i) magnitudes[i / run % magnitudes.size()] += std::abs(weights->int_at(i));
  return std::ranges::max(magnitudes) > UINT16_MAX;
}

Value* Layer::real_results(Value* sums) const {
  Builder& b = ctx_.builder();
  const int64_t count = std::ssize(weight_scales_);
  Value* scales =
      count > 0 ? b.constant(Array::from_doubles(DType::F32, {count}, {weight_scales_.begin(), weight_scales_.end()}))
                : nullptr;
  return b.compute(sums->shape(), [&](const Exprs& i) {
    const Expr scaled = scales ? load(sums, i) * load(scales, {i.back()}) : load(sums, i);
    return bias_ ? scaled + load(bias_, {i.back()}) : scaled;
  });
}

Value* Layer::integer_results(Value* sums, float scale, FunctionRef<Expr(const Expr&)> store) const {
  Builder& b = ctx_.builder();
  const double input_scale = ctx_.input_quantization(operands_.input).scale;
  std::vector<Multiplier> multipliers;
  multipliers.reserve(weight_scales_.size());
  for (const float weight_scale : weight_scales_)
    multipliers.push_back(to_multiplier(input_scale * weight_scale / scale));
  const DType wide = rescales_in_64_bits_ ? DType::I64 : DType::I32;
  return b.compute(sums->shape(), [&](const Exprs& i) {
    const Expr sum = cast(wide, load(sums, i));
    const Expr total = bias_ ? sum + cast(wide, load(bias_, {i.back()})) : sum;
    return store(rounds_once ? rescale_rounding_once(total, multipliers[0]) : rescale(b, total, multipliers, i.back()));
  });
}

Value* Layer::results(Value* sums, Activation activation) const {
  if (!is_integer()) {
    return map_elements(ctx_.builder(), real_results(sums),
                        [&](const Expr& x) { return apply_activation(ctx_, activation, x); });
  }
  const QuantizedResult result(ctx_, activation);
  return integer_results(sums, result.scale, [&](const Expr& steps) { return result.store(steps); });
}

}  // namespace ingot::tflite

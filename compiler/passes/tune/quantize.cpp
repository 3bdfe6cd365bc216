#include "compiler/passes/tune/quantize.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "compiler/ir/reductions.h"
#include "compiler/passes/rewriter.h"
#include "compiler/support/finite.h"
#include "compiler/tensor/quantized.h"

namespace ingot::passes {
namespace {

using tensor::centred;

constexpr float kTinyRange = 1e-30f;

struct Int8Weights {
  // `original` is held so that its address stays its own.
  Array original, elements, scales;
};

Int8Weights quantize_weights(const Array& weights, int channel_axis) {
  const Ints& shape = weights.shape();
  const int64_t channels = shape[channel_axis], run = element_count({shape.begin() + channel_axis + 1, shape.end()});
  Int8Weights result{weights, Array(DType::I8, shape), Array(DType::F32, {channels})};
  const std::span<float> scales = result.scales.elements<float>();
  const auto at = [&](int64_t i) {
    return weights.dtype() == DType::F32 ? weights.elements<float>()[i] : static_cast<float>(weights.double_at(i));
  };
  const auto for_each_weight = [&](auto action) {
    for (int64_t i = 0; i < weights.size();) {
      for (float& scale : scales) {
        for (const int64_t end = i + run; i < end; ++i) action(i, scale);
      }
    }
  };
  std::ranges::fill(scales, kTinyRange);
  for_each_weight([&](int64_t i, float& scale) { scale = std::max(scale, std::abs(at(i)) / INT8_MAX); });
  const std::span<int8_t> bytes = result.elements.elements<int8_t>();
  for_each_weight([&](int64_t i, float scale) { bytes[i] = static_cast<int8_t>(std::lrint(at(i) / scale)); });
  return result;
}

Expr to_int8(const Expr& x, Quantization q) {
  return cast(DType::I8, clamp(unary(ExprKind::Round, x * (1 / q.scale)) + q.zero_point, INT8_MIN, INT8_MAX));
}

Expr from_int8(const Expr& x, Quantization q) { return cast(DType::F32, centred(x, q.zero_point)) * q.scale; }

class Quantizer : public Rewriter {
 public:
  Quantizer(Program& copy, const Program& program, const QuantizePlan& plan) : Rewriter(copy), plan_(plan) {
    for (const Op* layer : plan.layers) numbers_.emplace(layer, numbers_.size());
    if (plan.kind == Quantize::Static && !plan.has_switches)
      narrowed_ = tensors_to_narrow(program, {plan.layers.begin(), plan.layers.end()});
    std::erase_if(narrowed_, [&](const Value* tensor) { return !plan.activations.contains(tensor); });
  }

 private:
  void declare_inputs(const Function& function) override {
    Rewriter::declare_inputs(function);
    constants_.clear();
    if (plan_.has_switches) switches_ = builder().input(kSwitchesInput, DType::Bool, {{std::ssize(plan_.layers)}});
  }

  const Int8Weights& weights_of(const FloatProduct& product) {
    const Array& weights = *product.weights.value()->constant;
    const std::tuple key(weights.data(), weights.shape(), product.channel_axis);
    if (!weights_.contains(key)) weights_.emplace(key, quantize_weights(weights, product.channel_axis));
    return weights_.at(key);
  }

  Value* constant(const Array& array) {
    Value*& known = constants_[array.data()];
    if (!known) known = builder().constant(array);
    return known;
  }

  const Quantization* quantization_of(const Value* tensor) const {
    const auto found = plan_.activations.find(reshaped_from(tensor));
    return found == plan_.activations.end() ? nullptr : &found->second;
  }

  // The int8 form of a calibrated tensor. The builder makes it once for all readers.
  Value* bytes_of(const Value* tensor) {
    if (is_made_by(tensor, OpKind::Reshape))
      return builder().reshape(bytes_of(tensor->op->operands[0]), map(tensor->shape()));
    Value* mapped = map(tensor);
    if (narrowed_.contains(tensor)) return bytes_.at(tensor);
    return builder().compute(mapped->shape(),
                             [&](const Exprs& i) { return to_int8(load(mapped, i), *quantization_of(tensor)); });
  }

  // An activation in int8 steps from its zero point, and the size of a step.
  struct Steps {
    Expr count, size;
  };

  // A row is all that one result can read. Its largest magnitude becomes 127.
  Steps quantize_rows(const FloatProduct& product, const Exprs& position) {
    Value* tensor = map(product.activation.value());
    std::vector<bool> is_row_axis;
    Shape rows, within;
    Exprs row;
    for (int axis = 0; axis < tensor->rank(); ++axis) {
      const Expr& at = position[axis];
      // The scale is read outside the padding's guard.
      const bool is_in_range = !product.is_inside || (at.is(ExprKind::Index) && at.arg(0) == tensor->size(axis));
      is_row_axis.push_back(at.inner_mask() == 0 && is_in_range);
      rows.push_back(is_row_axis.back() ? tensor->size(axis) : Expr(1));
      within.push_back(is_row_axis.back() ? Expr(1) : tensor->size(axis));
      row.push_back(is_row_axis.back() ? at : Expr(0));
    }
    Value* largest = builder().compute(rows, [&](const Exprs& i) {
      const Exprs k = inner_indices(within);
      Exprs at = i;
      for (size_t axis = 0; axis < at.size(); ++axis) at[axis] = is_row_axis[axis] ? i[axis] : k[axis];
      return maximum(reduce(Reducer::Max, k, unary(ExprKind::Abs, load(tensor, at))), kTinyRange);
    });
    Value* factors = builder().compute(rows, [&](const Exprs& i) { return INT8_MAX / load(largest, i); });
    Value* bytes = builder().compute(tensor->shape(),
                                     [&](const Exprs& i) { return to_int8(load(tensor, i) * load(factors, i), {}); });
    return {centred(load(bytes, position), 0), load(largest, row) * (1.0 / INT8_MAX)};
  }

  // The i32 sum, and what one step of the activation stands for.
  Steps integer_sum(const Expr& sum, const FloatProduct& product) {
    const Exprs position = map(product.activation.args());
    const Quantization* known = quantization_of(product.activation.value());
    const Steps steps = known ? Steps{centred(load(bytes_of(product.activation.value()), position), known->zero_point),
                                      real(DType::F32, known->scale)}
                              : quantize_rows(product, position);
    const Expr padded = product.is_inside ? when(map(product.is_inside), steps.count, zero(DType::I32)) : steps.count;
    const Expr weight = load(constant(weights_of(product).elements), map(product.weights.args()));
    return {reduce(Reducer::Sum, map(reduced_axes(sum)), padded * centred(weight, 0)), steps.size};
  }

  std::optional<FloatProduct> product_in(const Expr& sum) const {
    auto product = is_in_layer_ ? match_float_product(sum, plan_.kind) : std::nullopt;
    if (product && !quantization_of(product->activation.value())) product = match_float_product(sum, Quantize::Dynamic);
    return product && is_finite(*product->weights.value()->constant) ? product : std::nullopt;
  }

  Expr rewrite_expr(const Expr& expr, Recurse) override {
    if (expr.is(ExprKind::Load) && narrowed_.contains(reshaped_from(expr.value()))) {
      return from_int8(load(bytes_of(expr.value()), map(expr.args())), *quantization_of(expr.value()));
    }
    const auto product = expr.is(ExprKind::Reduce) ? product_in(expr) : std::nullopt;
    if (!product) return {};
    const Steps sum = integer_sum(expr, *product);
    Value* scales = constant(weights_of(*product).scales);
    const Expr channel = map(product->weights.arg(product->channel_axis));
    if (!sum.size.is_constant()) return cast(DType::F32, sum.count) * sum.size * load(scales, {channel});
    Value* both = builder().compute(scales->shape(), [&](const Exprs& c) { return load(scales, c) * sum.size; });
    return cast(DType::F32, sum.count) * load(both, {channel});
  }

  // clamp(sum + bias[channel]) with no floating point. Null for any other formula.
  Expr in_fixed_point(Expr formula, Quantization result) {
    int64_t low = INT8_MIN, high = INT8_MAX;
    for (; (formula.is(ExprKind::Min) || formula.is(ExprKind::Max)) && formula.arg(1).is_constant();
         formula = formula.arg(0)) {
      // An outer limit wins over an inner one.
      (formula.is(ExprKind::Min) ? high : low) = std::clamp(*to_int8(formula.arg(1), result).as_int(), low, high);
    }
    const bool has_bias = formula.is(ExprKind::Add);
    const Expr sum = has_bias ? formula.arg(0) : formula, bias = has_bias ? formula.arg(1) : zero(DType::F32);
    const auto product = sum.is(ExprKind::Reduce) ? product_in(sum) : std::nullopt;
    const Quantization* input = product ? quantization_of(product->activation.value()) : nullptr;
    if (!input) return {};
    const Expr& channel = product->weights.arg(product->channel_axis);
    const Array& scales = weights_of(*product).scales;
    if (!channel.is(ExprKind::Index) || channel.arg(0).as_int() != scales.size()) return {};
    Ints biases;
    std::vector<tensor::Multiplier> multipliers;
    for (int64_t c = 0; c < scales.size(); ++c) {
      const Expr offset = replace(bias, channel, c);
      const double step = input->scale * scales.double_at(c);
      const double steps = offset.is_constant() ? bits_to_double(DType::F32, offset.bits()) / step : NAN;
      if (!(std::abs(steps) < 1 << 30) || step >= result.scale) return {};
      biases.push_back(std::llround(steps));
      multipliers.push_back(tensor::to_multiplier(step / result.scale));
    }
    Value* integer_bias = builder().constant(Array::from_ints(DType::I32, {scales.size()}, biases));
    const Expr total = integer_sum(sum, *product).count + load(integer_bias, {map(channel)});
    return cast(DType::I8,
                clamp(tensor::rescale(builder(), total, multipliers, map(channel)) + result.zero_point, low, high));
  }

  Values kernel(const Op& op, bool is_layer) {
    is_in_layer_ = is_layer;
    Exprs formulas;
    for (const Value* result : op.results) {
      const Quantization* narrow = narrowed_.contains(result) ? quantization_of(result) : nullptr;
      const Expr fixed = narrow ? in_fixed_point(formula_of(result), *narrow) : Expr();
      formulas.push_back(fixed ? fixed : narrow ? to_int8(map(formula_of(result)), *narrow) : map(formula_of(result)));
    }
    is_in_layer_ = false;
    return builder().compute_all(map(op.domain), formulas);
  }

  void rewrite(const Op& op) override {
    if (op.kind != OpKind::Compute) return copy(op);
    const auto number = numbers_.find(&op);
    const bool is_layer = number != numbers_.end();
    if (is_layer && switches_) {
      return bind(op.results, builder().branch(
                                  builder().uniform(load(switches_, {number->second})),
                                  [&] { return kernel(op, true); }, [&] { return kernel(op, false); }));
    }
    const Values results = kernel(op, is_layer);
    for (size_t n = 0; n < results.size(); ++n) {
      Value* result = results[n];
      if (narrowed_.contains(op.results[n])) {
        // Only reshapes and sizes use this float form, so it is dead in the end.
        bytes_[op.results[n]] = result;
        result = builder().compute(result->shape(), [&](const Exprs& i) {
          return from_int8(load(results[n], i), *quantization_of(op.results[n]));
        });
      }
      bind(op.results[n], result);
    }
  }

  const QuantizePlan& plan_;
  std::unordered_map<const Op*, int64_t> numbers_;
  std::unordered_set<const Value*> narrowed_;
  std::unordered_map<const Value*, Value*> bytes_;
  std::map<std::tuple<const std::byte*, Ints, int>, Int8Weights> weights_;
  std::unordered_map<const std::byte*, Value*> constants_;
  Value* switches_ = nullptr;
  bool is_in_layer_ = false;
};

}  // namespace

std::optional<Quantization> quantization_for(double least, double greatest) {
  if (!std::isfinite(least) || !std::isfinite(greatest)) return {};
  least = std::min(least, 0.0);
  greatest = std::max(greatest, 0.0);
  if (greatest - least < kTinyRange) return {};
  const double scale = (greatest - least) / UINT8_MAX;
  return Quantization{static_cast<float>(scale), static_cast<int32_t>(INT8_MIN - std::lround(least / scale))};
}

Program quantize(const Program& program, const QuantizePlan& plan) {
  Program copy{program.states};
  Quantizer(copy, program, plan).run_on(program);
  return copy;
}

}  // namespace ingot::passes

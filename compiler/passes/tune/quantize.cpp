#include "compiler/passes/tune/quantize.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <map>

#include "compiler/ir/reductions.h"
#include "compiler/passes/rewriter.h"
#include "compiler/passes/tune/int4_weights.h"
#include "compiler/passes/tune/int8_weights.h"
#include "compiler/passes/tune/integer_form.h"
#include "compiler/passes/tune/quantize_rows.h"
#include "compiler/passes/tune/trained_ranges.h"
#include "compiler/support/finite.h"
#include "compiler/tensor/quantized.h"

namespace ingot::passes {
namespace {

using tensor::centred;

// The level of an int16 state's calibrated end. A longer sequence may take the state sixteen times as far.
constexpr int64_t kStateTop = INT16_MAX / 16;

const Quantization* range_of(const Value* tensor, const QuantizePlan& plan) {
  const auto found = plan.activations.find(reshaped_from(tensor));
  return found == plan.activations.end() ? nullptr : &found->second;
}

std::optional<FloatProduct> planned_product(const Expr& sum, const QuantizePlan& plan) {
  const auto product = match_float_product(sum, plan.kind);
  const bool lacks_range = product && plan.kind == Quantize::Static && !range_of(product->activation.value(), plan);
  return lacks_range ? match_float_product(sum, Quantize::Dynamic) : product;
}

class Quantizer : public Rewriter {
 public:
  Quantizer(Program& copy, const Program& program, const QuantizePlan& plan) : Rewriter(copy), plan_(plan) {
    for (const Op* layer : plan.layers) numbers_.emplace(layer, numbers_.size());
    if (plan.kind == Quantize::Static && !plan.has_switches) choose_forms(program);
  }

 private:
  // ---- Tensors that are stored as integers ----

  void choose_forms(const Program& program) {
    std::unordered_set<const Op*> layers(plan_.layers.begin(), plan_.layers.end());
    std::erase_if(layers, [&](const Op* layer) { return plan_.wide_layers.contains(layer); });
    for (const Value* tensor : tensors_to_narrow(program, layers)) {
      if (const Quantization* range = range_of(tensor, plan_)) narrow(tensor, {DType::I8, *range});
    }
    for (const LoopState& state : states_to_narrow(program, layers)) {
      const Quantization* range = range_of(state.argument, plan_);
      if (!range) continue;
      const IntegerForm form =
          state.accumulates ? IntegerForm::wide(*range, kStateTop, INT16_MAX) : IntegerForm{DType::I8, *range};
      narrow(state.argument, form);
      forms_.emplace(reshaped_from(state.next), form);
    }
    for (const Value* port : plan_.ports == Ports::Float ? std::vector<const Value*>() : float_ports(program))
      forms_.emplace(port, int8_form(port));
  }

  void narrow(const Value* tensor, IntegerForm form) {
    forms_.emplace(tensor, form);
    narrowed_.insert(tensor);
  }

  IntegerForm int8_form(const Value* tensor) const { return {DType::I8, *range_of(tensor, plan_)}; }

  // Where a tensor is converted for its readers, the builder does that once for all.
  Value* integers_of(const Value* tensor, IntegerForm form) {
    if (is_made_by(tensor, OpKind::Reshape))
      return builder().reshape(integers_of(tensor->op->operands[0], form), map(tensor->shape()));
    const auto stored = integers_.find(tensor);
    if (stored != integers_.end() && forms_.at(tensor) == form) return stored->second;
    return builder().compute(map(tensor)->shape(), [&](const Exprs& i) { return form.from_float(element(tensor, i)); });
  }

  Expr element(const Value* tensor, const Exprs& position) {
    if (!narrowed_.contains(reshaped_from(tensor))) return load(map(tensor), position);
    const IntegerForm form = forms_.at(reshaped_from(tensor));
    return form.to_float(load(integers_of(tensor, form), position));
  }

  // It is dead in the end if only reshapes and sizes use it.
  Value* floats_of(Value* integers, IntegerForm form) {
    return builder().compute(integers->shape(), [&](const Exprs& i) { return form.to_float(load(integers, i)); });
  }

  void bind_integers(const Value* tensor, Value* integers) {
    integers_[tensor] = integers;
    bind(tensor, floats_of(integers, forms_.at(tensor)));
  }

  // ---- Inputs, outputs and loop variables ----

  bool is_integer_port(const Value* tensor) const { return plan_.ports != Ports::Float && is_float_port(tensor); }

  void declare_inputs(const Function& function) override {
    function_ = &function;
    constants_.clear();
    integers_.clear();
    for (const auto& [name, sizes, value] : function.inputs) {
      if (is_integer_port(value) && plan_.ports == Ports::Int8) {
        builder().function().input_quantization[name] = int8_form(value).levels;
        bind_integers(value, builder().input(name, DType::I8, sizes));
        continue;
      }
      bind(value, builder().input(name, value->dtype(), sizes));
      if (is_integer_port(value)) bind_integers(value, integers_of(value, int8_form(value)));
    }
    if (plan_.has_switches) switches_ = builder().input(kSwitchesInput, DType::Bool, {{std::ssize(plan_.layers)}});
  }

  void rewrite_region(const Region& region) override {
    Rewriter::rewrite_region(region);
    if (&region != &function_->body) return;
    std::vector<std::pair<const Value*, Value*>> outputs;
    for (size_t n = 0; n < region.yields.size(); ++n) {
      const Value* output = region.yields[n];
      if (!is_integer_port(output)) continue;
      const IntegerForm form = int8_form(output);
      Value* integers = integers_of(output, form);
      outputs.emplace_back(output, plan_.ports == Ports::Int8 ? integers : floats_of(integers, form));
      if (plan_.ports == Ports::Int8)
        builder().function().output_quantization[function_->output_names[n]] = form.levels;
    }
    for (const auto& [output, value] : outputs) bind(output, value);
  }

  const IntegerForm* carried_form(const Op& op, size_t index) const {
    const bool is_carried = op.kind == OpKind::While && narrowed_.contains(op.arguments[index]);
    return is_carried ? &forms_.at(op.arguments[index]) : nullptr;
  }

  std::vector<Type> part_types(const Op& op, size_t index) override {
    std::vector<Type> types = Rewriter::part_types(op, index);
    if (const IntegerForm* form = carried_form(op, index)) types[0].dtype = form->dtype;
    return types;
  }

  Values parts_of(const Op& op, size_t index, const Value* source) override {
    const IntegerForm* form = carried_form(op, index);
    return {form ? integers_of(source, *form) : map(source)};
  }

  void bind_parts(const Op& op, size_t index, const Value* target, const Values& parts) override {
    const IntegerForm* form = carried_form(op, index);
    if (!form) return bind(target, parts[0]);
    target == op.arguments[index] ? bind_integers(target, parts[0]) : bind(target, floats_of(parts[0], *form));
  }

  // ---- Weights ----

  struct Weights {
    // It is held so that its address stays its own.
    Array original;
    bool is_finite = false;
    // By axis.
    std::map<int, Int8Weights> int8;
    std::map<int, Int4Weights> int4;
  };

  Weights& weights_of(const FloatProduct& product) {
    const Array& array = *product.weights.value()->constant;
    const std::pair key(array.data(), array.shape());
    if (!weights_.contains(key)) weights_.emplace(key, Weights{array, is_finite(array)});
    return weights_.at(key);
  }

  const Int8Weights& int8_weights(const FloatProduct& product) {
    Weights& weights = weights_of(product);
    const int axis = product.channel_axis;
    if (!weights.int8.contains(axis)) weights.int8.emplace(axis, to_int8_weights(widened(weights.original), axis));
    return weights.int8.at(axis);
  }

  Value* constant(const Array& array) {
    Value*& known = constants_[array.data()];
    if (!known) known = builder().constant(array);
    return known;
  }

  Expr int8_weight(const FloatProduct& product) {
    return load(constant(int8_weights(product).elements), map(product.weights.args()));
  }

  Expr channel_of(const FloatProduct& product) { return map(product.weights.arg(product.channel_axis)); }

  Expr with_narrow_weights(const Expr& sum, const FloatProduct& product) {
    if (is_wide_) {
      const Expr term = map(product.padded_activation()) * cast(DType::F32, int8_weight(product));
      return reduce(Reducer::Sum, map(reduced_axes(sum)), term) *
             load(constant(int8_weights(product).scales), {channel_of(product)});
    }
    Weights& weights = weights_of(product);
    const int axis = *grouped_axis(sum, product);
    if (!weights.int4.contains(axis)) weights.int4.emplace(axis, to_int4_weights(widened(weights.original), axis));
    Value *fields = constant(weights.int4.at(axis).fields), *levels = constant(weights.int4.at(axis).levels);
    bind(fields, fields);
    bind(levels, levels);
    return map(int4_product(sum, product, fields, levels));
  }

  // ---- Products ----

  // The most steps that an activation may take. With more, a sum could overflow.
  int64_t top_level(const FloatProduct& product) {
    const int64_t safe = INT32_MAX / std::max<int64_t>(1, int8_weights(product).largest_total);
    return is_wide_ ? std::clamp<int64_t>(safe, INT8_MAX, INT16_MAX) : INT8_MAX;
  }

  Steps quantize_activation(const FloatProduct& product) {
    const Value* tensor = product.activation.value();
    const Exprs position = map(product.activation.args());
    const Quantization* range = range_of(tensor, plan_);
    const int64_t top = top_level(product);
    if (!range) {
      return quantize_rows(builder(), map(tensor), position, bool(product.is_inside), is_wide_ ? DType::I16 : DType::I8,
                           top);
    }
    const IntegerForm form = is_wide_ ? IntegerForm::wide(*range, top, top) : int8_form(tensor);
    Value* integers = integers_of(tensor, form);
    return {centred(load(integers, position), form.levels.zero_point), real(DType::F32, form.levels.scale)};
  }

  // The i32 sum, and what one step of the activation stands for.
  Steps integer_sum(const Expr& sum, const FloatProduct& product) {
    const Steps steps = quantize_activation(product);
    const Expr padded = product.is_inside ? when(map(product.is_inside), steps.count, zero(DType::I32)) : steps.count;
    return {reduce(Reducer::Sum, map(reduced_axes(sum)), padded * centred(int8_weight(product), 0)), steps.size};
  }

  std::optional<FloatProduct> product_in(const Expr& sum) {
    const auto product = is_in_layer_ && sum.is(ExprKind::Reduce) ? planned_product(sum, plan_) : std::nullopt;
    return product && weights_of(*product).is_finite ? product : std::nullopt;
  }

  // A sum or a maximum of a narrowed tensor's elements, converted once. Null for any other reduction.
  Expr pooled_as_integers(const Expr& pool) {
    const Expr term = pooled_read(pool);
    if (!term || reducer_of(pool) == Reducer::Min) return {};
    const bool is_padded = term.is(ExprKind::When), is_sum = reducer_of(pool) == Reducer::Sum;
    const Expr& read = is_padded ? term.arg(1) : term;
    const std::optional<Ints> extents = static_shape(reduced_extents(pool));
    const Value* tensor = reshaped_from(read.value());
    if (!narrowed_.contains(tensor) || !extents || element_count(*extents) > INT16_MAX) return {};
    const double padding = is_padded ? bits_to_double(DType::F32, term.arg(2).bits()) : 0;
    if (is_padded && (is_sum ? padding != 0 : padding > -FLT_MAX)) return {};

    const IntegerForm form = forms_.at(tensor);
    Expr level = load(integers_of(read.value(), form), map(read.args()));
    if (is_sum) level = centred(level, form.levels.zero_point);
    if (is_padded) level = when(map(term.arg(0)), level, reducer_identity(reducer_of(pool), level.dtype()));
    const Expr pooled = reduce(reducer_of(pool), map(reduced_axes(pool)), level);
    return is_sum ? cast(DType::F32, pooled) * form.levels.scale : form.to_float(pooled);
  }

  Expr rewrite_expr(const Expr& expr, Recurse) override {
    if (expr.is(ExprKind::Load) && narrowed_.contains(reshaped_from(expr.value())))
      return element(expr.value(), map(expr.args()));
    const auto product = product_in(expr);
    if (!product) return expr.is(ExprKind::Reduce) ? pooled_as_integers(expr) : Expr();
    if (plan_.kind == Quantize::Int4Weights) return with_narrow_weights(expr, *product);
    const Steps sum = integer_sum(expr, *product);
    Value* scales = constant(int8_weights(*product).scales);
    if (!sum.size.is_constant()) return cast(DType::F32, sum.count) * sum.size * load(scales, {channel_of(*product)});
    Value* both = builder().compute(scales->shape(), [&](const Exprs& c) { return load(scales, c) * sum.size; });
    return cast(DType::F32, sum.count) * load(both, {channel_of(*product)});
  }

  // clamp(sum + bias[channel]), with the bias added as an integer and one scaling. Null for any other formula.
  Expr requantized(Expr formula, IntegerForm result) {
    const Range limits = result.peel_clamps(formula);
    const bool has_bias = formula.is(ExprKind::Add);
    const Expr sum = has_bias ? formula.arg(0) : formula, bias = has_bias ? formula.arg(1) : zero(DType::F32);
    const auto product = is_wide_ ? std::nullopt : product_in(sum);
    const Quantization* input = product ? range_of(product->activation.value(), plan_) : nullptr;
    if (!input) return {};
    const Expr& channel = product->weights.arg(product->channel_axis);
    const Int8Weights& weights = int8_weights(*product);
    const int64_t channels = weights.scales.size();
    if (!channel.is(ExprKind::Index) || channel.arg(0).as_int() != channels) return {};
    const auto room = static_cast<double>(INT32_MAX / 2 - weights.largest_total * UINT8_MAX);
    Ints biases;
    std::vector<double> factors;
    for (int64_t c = 0; c < channels; ++c) {
      const Expr offset = replace(bias, channel, c);
      const double step = input->scale * weights.scales.double_at(c);
      const double steps = offset.is_constant() ? bits_to_double(DType::F32, offset.bits()) / step : NAN;
      if (!(std::abs(steps) < room) || step >= result.levels.scale) return {};
      biases.push_back(std::llround(steps));
      factors.push_back(step / result.levels.scale);
    }
    const auto by_channel = [&](const Array& array) { return load(builder().constant(array), {map(channel)}); };
    const Expr total = integer_sum(sum, *product).count + by_channel(Array::from_ints(DType::I32, {channels}, biases));
    if (!plan_.uses_fixed_point) {
      return result.from_steps(cast(DType::F32, total),
                               by_channel(Array::from_doubles(DType::F32, {channels}, factors)), limits);
    }
    std::vector<tensor::Multiplier> multipliers(channels);
    std::ranges::transform(factors, multipliers.begin(), tensor::to_multiplier);
    const Expr level = tensor::rescale(builder(), total, multipliers, map(channel)) + result.levels.zero_point;
    return cast(result.dtype, clamp(level, limits.low, limits.high));
  }

  // ---- Kernels ----

  Expr integer_formula(Expr formula, IntegerForm form) {
    // The conversion does the same rounding.
    const std::optional<FakeQuantization> fake = match_fake_quantization(formula);
    if (fake && fake->levels == form.levels) formula = fake->clamped;
    const Expr direct = requantized(formula, form);
    return direct ? direct : form.from_float(map(formula));
  }

  // The kernel's own results, then the integers of those that have a form.
  Values kernel(const Op& op, bool is_layer) {
    is_in_layer_ = is_layer;
    is_wide_ = plan_.wide_layers.contains(&op);
    Exprs formulas;
    for (const Value* result : op.results) {
      if (!narrowed_.contains(result)) formulas.push_back(map(formula_of(result)));
    }
    for (const Value* result : op.results) {
      if (forms_.contains(result)) formulas.push_back(integer_formula(formula_of(result), forms_.at(result)));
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
    const Values made = kernel(op, is_layer);
    auto next = made.begin();
    for (const Value* result : op.results) {
      if (!narrowed_.contains(result)) bind(result, *next++);
    }
    for (const Value* result : op.results) {
      if (narrowed_.contains(result)) {
        bind_integers(result, *next++);
      } else if (forms_.contains(result)) {
        integers_[result] = *next++;
      }
    }
  }

  const QuantizePlan& plan_;
  std::unordered_map<const Op*, int64_t> numbers_;
  // The tensors that are stored as integers, and those of them that are not stored as floats too.
  std::unordered_map<const Value*, IntegerForm> forms_;
  std::unordered_set<const Value*> narrowed_;
  std::map<std::pair<const std::byte*, Ints>, Weights> weights_;

  // Of the function being rewritten.
  const Function* function_ = nullptr;
  std::unordered_map<const Value*, Value*> integers_;
  std::unordered_map<const std::byte*, Value*> constants_;
  Value* switches_ = nullptr;
  // Of the kernel being rewritten.
  bool is_in_layer_ = false;
  bool is_wide_ = false;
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

Quantize quantization_of_layer(const Op& layer, const QuantizePlan& plan) {
  Quantize kind = Quantize::None;
  for (const Expr& sum : collect(layer.exprs, ExprKind::Reduce)) {
    const std::optional<FloatProduct> product = planned_product(sum, plan);
    if (!product || !is_finite(*product->weights.value()->constant)) continue;
    if (plan.kind == Quantize::Static && !range_of(product->activation.value(), plan)) return Quantize::Dynamic;
    kind = plan.kind;
  }
  return kind;
}

Program quantize(const Program& program, const QuantizePlan& plan) {
  Program copy{program.states};
  Quantizer(copy, program, plan).run_on(program);
  return copy;
}

}  // namespace ingot::passes

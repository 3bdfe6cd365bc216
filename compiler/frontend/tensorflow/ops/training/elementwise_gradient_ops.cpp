// The gradients of activations, of elementwise maths and of simulated quantisation.
#include <cmath>

#include "compiler/frontend/tensorflow/ops/common.h"
#include "compiler/frontend/tensorflow/ops/layout.h"
#include "compiler/frontend/tensorflow/ops/training/sums.h"
#include "compiler/frontend/tensorflow/ops/training/traits.h"
#include "compiler/tensor/complex_math.h"
#include "compiler/tensor/formula_ops.h"

namespace ingot::tf {

using namespace ir;

namespace {

// The two inputs have one shape.
void import_pairwise(OpContext& ctx, TypeSet types, const BinaryFormula& formula) {
  const Values given = typed_inputs(ctx, 0, 2, types);
  const Shape shape = require_same_shape(ctx, given[0]->shape(), given[1]->shape(), "the gradient and the values");
  ctx.set_output(0, ctx.builder().compute(shape, [&](const Exprs& i) {
    return cast(given[0]->dtype(), formula(widen(load(given[0], i)), widen(load(given[1], i))));
  }));
}

// The inputs are the gradient, and the activation's input or output.
ImportOp activation_gradient(TypeSet types, const BinaryFormula& formula) {
  return [=](OpContext& ctx) { import_pairwise(ctx, types, formula); };
}

// The inputs are the function's result y, and the gradient. For tanh and the sigmoid, the graph has conjugated y.
ImportOp function_gradient(const BinaryFormula& formula) {
  return [=](OpContext& ctx) { import_pairwise(ctx, kFloats | kComplex, formula); };
}

Expr passed_if(const Expr& condition, const Expr& dy) { return select(condition, dy, zero(dy.dtype())); }

void import_leaky_relu_gradient(OpContext& ctx) {
  const double slope = ctx.node().get<double>("alpha", 0.2);
  import_pairwise(ctx, kFloats, [&](const Expr& dy, const Expr& x) { return select(greater(x, 0), dy, dy * slope); });
}

Expr selu_gradient(const Expr& dy, const Expr& y) {
  constexpr double kScale = 1.0507009873554805, kAlpha = 1.6732632423543772;
  return select(less(y, 0), dy * (y + kScale * kAlpha), dy * kScale);
}

Expr softsign_gradient(const Expr& dy, const Expr& x) {
  const Expr divisor = unary(ExprKind::Abs, x) + 1;
  return dy / (divisor * divisor);
}

void import_bias_gradient(OpContext& ctx) {
  Value* dy = typed_input(ctx, 0, kNumbers);
  require_min_rank(ctx, dy, 2);
  Value* sums = sum_by_channel(ctx.builder(), dy->shape(), Layout(ctx, dy->rank()).channel_axis(),
                               [&](const Exprs& i) { return widen(load(dy, i)); });
  ctx.set_output(0, cast_tensor(ctx.builder(), dy->dtype(), sums));
}

// The gradient passes within the range that the forward op has nudged, and otherwise goes to the nearer end.
ImportOp fake_quantization_gradient(const std::string& forward) {
  return [=](OpContext& ctx) {
    Builder& b = ctx.builder();
    const Values given = typed_inputs(ctx, 0, ctx.input_count(), type_set(DType::F32));
    Value* x = ctx.input(1);
    const Shape shape = require_same_shape(ctx, given[0]->shape(), x->shape(), "the gradient and the values");
    const bool is_per_channel = forward.ends_with("PerChannel");
    if (is_per_channel) require_min_rank(ctx, x, 1);
    const auto range_at = [&](const Exprs& i) { return is_per_channel ? Exprs{i.back()} : Exprs(); };
    const auto end = [&](double infinity) {
      Values operands(given.begin() + 1, given.end());
      operands[0] = b.fill(range_at(shape), real(DType::F32, infinity));
      return ctx.import_as(forward, operands);
    };
    Value* low = end(-HUGE_VAL);
    Value* high = end(HUGE_VAL);
    // A range of zero to zero has not been set yet.
    const auto is_set = [&](const Exprs& i) { return less(load(low, range_at(i)), load(high, range_at(i))); };
    const auto is_below = [&](const Exprs& i) { return is_set(i) & less(load(x, i), load(low, range_at(i))); };
    const auto is_above = [&](const Exprs& i) { return is_set(i) & greater(load(x, i), load(high, range_at(i))); };
    ctx.set_output(0, b.compute(shape, [&](const Exprs& i) {
      const Expr is_nan = is_set(i) & not_equal(load(x, i), load(x, i));
      return passed_if(~(is_below(i) | is_above(i) | is_nan), load(given[0], i));
    }));
    const auto total = [&](FunctionRef<Expr(const Exprs&)> counts) {
      const auto term = [&](const Exprs& i) { return passed_if(counts(i), load(given[0], i)); };
      return is_per_channel ? sum_by_channel(b, shape, x->rank() - 1, term) : sum_all(b, shape, term);
    };
    ctx.set_output(1, total(is_below));
    ctx.set_output(2, total(is_above));
  };
}

void import_quantize_and_dequantize_gradient(OpContext& ctx) {
  Builder& b = ctx.builder();
  const Values given = typed_inputs(ctx, 0, 4, kFloats);
  const Shape shape = require_same_shape(ctx, given[0]->shape(), given[1]->shape(), "the gradient and the values");
  const auto stated = ctx.node().get<int64_t>("axis", -1);
  const int axis = stated == -1 ? -1 : normalize_axis(ctx, stated, given[0]->rank());
  const auto range_at = [&](const Exprs& i) { return axis < 0 ? Exprs() : Exprs{i[axis]}; };
  for (const int end : {2, 3})
    require_same_shape(ctx, given[end]->shape(), range_at(shape), "the ranges and their axis");
  Value* zeros = b.fill(range_at(shape), zero(given[0]->dtype()));
  Value* dx = b.compute(shape, [&](const Exprs& i) {
    const Expr x = load(given[1], i);
    return passed_if(less_equal(load(given[2], range_at(i)), x) & less_equal(x, load(given[3], range_at(i))),
                     load(given[0], i));
  });
  ctx.set_outputs({dx, zeros, zeros});
}

// A gradient of zero stays zero at a pole, such as the norm of a masked row.
Expr unless_zero(const Expr& dy, const Expr& dx) { return select(equal(dy, zero(dy.dtype())), zero(dx.dtype()), dx); }

}  // namespace

void add_elementwise_gradient_ops(OpTable& table) {
  using E = const Expr&;
  table.begin_family(kGradientFamily);
  table.add({"ReluGrad"}, activation_gradient(kReals, [](E dy, E x) { return passed_if(greater(x, 0), dy); }));
  table.add({"Relu6Grad"},
            activation_gradient(kReals, [](E dy, E x) { return passed_if(greater(x, 0) & less(x, 6), dy); }));
  table.add({"LeakyReluGrad"}, import_leaky_relu_gradient);
  table.add({"EluGrad"}, activation_gradient(kFloats, [](E dy, E y) { return select(less(y, 0), (y + 1) * dy, dy); }));
  table.add({"SeluGrad"}, activation_gradient(kFloats, selu_gradient));
  table.add({"SoftplusGrad"}, activation_gradient(kFloats, [](E dy, E x) { return dy * unary(ExprKind::Sigmoid, x); }));
  table.add({"SoftsignGrad"}, activation_gradient(kFloats, softsign_gradient));
  table.add({"TanhGrad"}, function_gradient([](E y, E dy) { return dy * (1 - y * y); }));
  table.add({"SigmoidGrad"}, function_gradient([](E y, E dy) { return dy * y * (1 - y); }));
  table.add({"SqrtGrad"}, function_gradient([](E y, E dy) { return unless_zero(dy, dy * 0.5 / conjugate(y)); }));
  table.add({"RsqrtGrad"},
            function_gradient([](E y, E dy) { return unless_zero(dy, dy * conjugate(y * y * y) * -0.5); }));
  table.add({"ReciprocalGrad", "InvGrad"},
            function_gradient([](E y, E dy) { return unless_zero(dy, -dy * conjugate(y * y)); }));
  table.add({"BiasAddGrad"}, import_bias_gradient);

  const OpNotes with_ends{.outputs = {"backprops_wrt_input", "backprop_wrt_min", "backprop_wrt_max"}};
  table.add({"FakeQuantWithMinMaxArgsGradient"}, fake_quantization_gradient("FakeQuantWithMinMaxArgs"));
  for (const std::string forward : {"FakeQuantWithMinMaxVars", "FakeQuantWithMinMaxVarsPerChannel"}) {
    table.add({forward + "Gradient"}, fake_quantization_gradient(forward), with_ends);
  }
  table.add({"QuantizeAndDequantizeV4Grad"}, import_quantize_and_dequantize_gradient,
            {.outputs = {"input_backprop", "input_min_backprop", "input_max_backprop"}});
}

}  // namespace ingot::tf

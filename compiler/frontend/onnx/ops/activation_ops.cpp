// Activations and softmax.
#include <algorithm>

#include "compiler/frontend/onnx/ops/activations.h"
#include "compiler/frontend/onnx/ops/common.h"

namespace ingot::onnx {

using namespace ir;

namespace {

using X = const Expr&;

Expr tanh(X x) { return unary(ExprKind::Tanh, x); }
Expr exp_minus_one(X x) { return unary(ExprKind::Expm1, x); }
Expr softplus(X x) { return activate("Softplus", x, 0); }
Expr hard_sigmoid(X x, double alpha, double beta) { return clamp(x * alpha + beta, 0, 1); }

constexpr ActivationKind kActivations[] = {
    {"Relu", [](X x, double, double) { return maximum(x, 0); }},
    {"Tanh", [](X x, double, double) { return tanh(x); }},
    {"Sigmoid", [](X x, double, double) { return unary(ExprKind::Sigmoid, x); }},
    {"Softplus", [](X x, double, double) { return softplus(x); }},
    {"Softsign", [](X x, double, double) { return activate("Softsign", x, 0); }},
    {"Mish", [](X x, double, double) { return x * tanh(softplus(x)); }},
    {"HardSwish", [](X x, double, double) { return x * hard_sigmoid(x, 1.0 / 6, 0.5); }},
    {"HardSigmoid", hard_sigmoid, "alpha", 0.2, "beta", 0.5},
    {"LeakyRelu", [](X x, double alpha, double) { return activate("LeakyRelu", x, alpha); }, "alpha", 0.01},
    {"ThresholdedRelu", [](X x, double alpha, double) { return select(greater(x, alpha), x, zero(x.dtype())); },
     "alpha", 1},
    {"Elu", [](X x, double alpha, double) { return select(less(x, 0), exp_minus_one(x) * alpha, x); }, "alpha", 1},
    {"Celu", [](X x, double alpha, double) { return select(less(x, 0), exp_minus_one(x / alpha) * alpha, x); }, "alpha",
     1},
    {"Selu", [](X x, double alpha, double gamma) { return select(less(x, 0), exp_minus_one(x) * alpha, x) * gamma; },
     "alpha", 1.67326319217681884765625, "gamma", 1.05070102214813232421875},
    {"Swish", [](X x, double alpha, double) { return x * unary(ExprKind::Sigmoid, x * alpha); }, "alpha", 1},
    {"Affine", [](X x, double alpha, double beta) { return x * alpha + beta; }, "alpha", 1, "beta", 0},
    {"ScaledTanh", [](X x, double alpha, double beta) { return tanh(x * beta) * alpha; }, "alpha", 1, "beta", 1},
};

ImportOp activation_op(const ActivationKind& kind) {
  return [&kind](OpContext& ctx) {
    const double alpha = ctx.get<double>(kind.alpha_name, kind.alpha),
                 beta = ctx.get<double>(kind.beta_name, kind.beta);
    Value* x = typed_input(ctx, 0, kind.name == "Relu" ? kReals : kFloats);
    ctx.set_output(0, map_elements(ctx.builder(), x, [&](X element) {
                     return cast(x->dtype(), kind.formula(widen(element), alpha, beta));
                   }));
  };
}

void import_gelu(OpContext& ctx) {
  const char* name = ctx.choice("approximate", {"none", "tanh"}) == "none" ? "GeluExact" : "GeluApproximate";
  ctx.set_output(0,
                 map_elements(ctx.builder(), typed_input(ctx, 0, kFloats), [&](X x) { return activate(name, x, 0); }));
}

// activation(input 0) * input 1
ImportOp gated_op(std::string_view activation) {
  return [activation](OpContext& ctx) {
    Builder& b = ctx.builder();
    const Values operands = typed_inputs(ctx, 0, 2, kFloats);
    const DType dtype = operands[0]->dtype();
    const Shape shape = require_same_shape(ctx, operands[0]->shape(), operands[1]->shape(), "the gate and the value");
    Value* gate = ctx.import_as(activation, {Item::of(cast_tensor(b, widened(dtype), operands[0]))});
    ctx.set_output(
        0, b.compute(shape, [&](const Exprs& i) { return cast(dtype, load(gate, i) * widen(load(operands[1], i))); }));
  };
}

void import_prelu(OpContext& ctx) {
  ctx.set_output(0, map_broadcast(ctx, typed_inputs(ctx, 0, 2, kReals),
                                  [](const Exprs& x) { return select(less(x[0], 0), x[0] * x[1], x[0]); }));
}

void import_shrink(OpContext& ctx) {
  const double bias = ctx.get<double>("bias", 0), limit = ctx.get<double>("lambd", 0.5);
  ctx.set_output(0, map_elements(ctx.builder(), typed_input(ctx, 0, kReals), [&](X element) {
                   const Expr x = is_float(element.dtype()) ? element : cast(DType::F64, element);
                   return cast(element.dtype(),
                               select(less(x, -limit), x + bias, select(greater(x, limit), x - bias, zero(x.dtype()))));
                 }));
}

Value* hardmax(Builder& b, Value* x) {
  const int last = x->rank() - 1;
  Value* best = position_of_extreme(b, Reducer::Max, x, last);
  return b.compute(x->shape(), [&](const Exprs& i) {
    return cast(x->dtype(), equal(to_size(load(best, remove_axis(i, last))), i.back()));
  });
}

ImportOp row_op(Value* (*map_rows)(Builder&, Value*)) {
  return [map_rows](OpContext& ctx) {
    ctx.set_output(0, map_along_axis(ctx, typed_input(ctx, 0, kFloats), ctx.opset(), map_rows));
  };
}

}  // namespace

const ActivationKind* find_activation(std::string_view name) {
  const auto is_same_letter = [](char a, char b) { return (a | ' ') == (b | ' '); };
  const auto* found = std::ranges::find_if(
      kActivations, [&](const ActivationKind& kind) { return std::ranges::equal(kind.name, name, is_same_letter); });
  return found == std::end(kActivations) ? nullptr : found;
}

void add_activation_ops(OpTable& table) {
  table.begin_family("Activations", {.is_elementwise = true});
  for (const ActivationKind& kind : kActivations) {
    const bool is_only_recurrent = kind.name == "Affine" || kind.name == "ScaledTanh";
    if (!is_only_recurrent) table.add({kind.name}, activation_op(kind));
  }
  table.add({"Gelu"}, import_gelu);
  table.add({"PRelu"}, import_prelu);
  table.add({"Shrink"}, import_shrink);

  table.begin_family("Activations");
  table.add({"GeGLU"}, gated_op("Gelu"));
  table.add({"SwiGLU"}, gated_op("Swish"));
  table.add({"Softmax"}, row_op(softmax));
  table.add({"LogSoftmax"}, row_op(log_softmax));
  table.add({"Hardmax"}, row_op(hardmax));
}

}  // namespace ingot::onnx

// Activations, softmax and biases.
#include "compiler/frontend/tensorflow/ops/common.h"
#include "compiler/tensor/formula_ops.h"

namespace ingot::tf {

using namespace ir;

namespace {

ImportOp activation_op(TypeSet types) {
  return [types](OpContext& ctx) {
    const double slope = ctx.node().get("alpha", double{0.2f});
    unary_op(types, [&](const Expr& x) { return activate(ctx.node().op, x, slope); })(ctx);
  };
}

ImportOp softmax_op(Value* (*normalize)(Builder&, Value*)) {
  return [normalize](OpContext& ctx) {
    Value* logits = typed_input(ctx, 0, kFloats);
    require_min_rank(ctx, logits, 1);
    ctx.set_output(0, normalize(ctx.builder(), logits));
  };
}

void import_bias_add(OpContext& ctx) {
  Value* x = typed_inputs(ctx, 0, 2, kNumbers)[0];
  Value* bias = ctx.input_of_rank(1, 1);
  require_min_rank(ctx, x, 2);
  const int axis = ctx.choice_attr("data_format", {"NHWC", "NCHW"}) == 1 ? 1 : x->rank() - 1;
  ctx.require_equal(x->size(axis), bias->size(0), "the numbers of channels and of biases");
  ctx.set_output(
      0, ctx.builder().compute(ctx.input_shape(0), [&](const Exprs& i) { return load(x, i) + load(bias, {i[axis]}); }));
}

}  // namespace

void add_activation_ops(OpTable& table) {
  table.begin_family("Activations");
  table.add({"Relu", "Relu6"}, activation_op(kReals));
  table.add({"LeakyRelu", "Elu", "Selu", "Softplus", "Softsign"}, activation_op(kFloats));
  table.add({"Softmax"}, softmax_op(softmax));
  table.add({"LogSoftmax"}, softmax_op(log_softmax));
  table.add({"BiasAdd", "BiasAddV1"}, import_bias_add);
}

}  // namespace ingot::tf

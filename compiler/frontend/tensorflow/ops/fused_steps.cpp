// Biases, batch norms, sums and activations, one after another.
#include "compiler/frontend/tensorflow/ops/fused_steps.h"

#include <fmt/core.h>

#include "compiler/tensor/normalization.h"

namespace ingot::tf {

using namespace ir;

Value* apply_fused_ops(OpContext& ctx, Value* sums, FunctionRef<Value*(int index)> addend) {
  Builder& b = ctx.builder();
  const Node& node = ctx.node();
  const double epsilon = node.get<double>("epsilon", 0.0001), slope = node.get("leakyrelu_alpha", double{0.2f});
  int next = 2;
  const auto operand = [&] { return cast_tensor(b, sums->dtype(), typed_input(ctx, next++, kReals)); };
  for (const std::string& step : node.get<std::vector<std::string>>("fused_ops", {})) {
    if (step == "BiasAdd") {
      Value* bias = flatten(b, operand());
      require_channels(ctx, bias, sums->size(-1));
      sums = b.compute(sums->shape(), [&](const Exprs& i) { return load(sums, i) + load(bias, {i.back()}); });
    } else if (step == "FusedBatchNorm") {
      sums = normalize_batch(ctx, sums, sums->rank() - 1, {operand(), operand(), operand(), operand(), epsilon});
    } else if (step == "Add") {
      Value* term = cast_tensor(b, sums->dtype(), addend(next++));
      sums = map_broadcast(ctx, {sums, term}, [](const Exprs& x) { return x[0] + x[1]; });
    } else if (is_float(sums->dtype()) && activate(step, zero(sums->dtype()), slope)) {
      sums = map_elements(b, sums, [&](const Expr& x) { return activate(step, x, slope); });
    } else {
      ctx.refuse(fmt::format("the fused op '{}' is not supported", step), "export the graph before it is optimised");
    }
  }
  if (next != ctx.input_count()) ctx.fail("the inputs do not match 'fused_ops'");
  return sums;
}

}  // namespace ingot::tf

// Each importer checks its types, and maps its formula over the inputs.
#include "compiler/frontend/tensorflow/ops/elementwise.h"

#include "compiler/tensor/text.h"

namespace ingot::tf {

using namespace ir;

ImportOp unary_op(TypeSet types, UnaryFormula formula) {
  return [types, formula = std::move(formula)](OpContext& ctx) {
    ctx.set_output(0, map_elements(ctx.builder(), typed_input(ctx, 0, types), formula));
  };
}

ImportOp binary_op(TypeSet types, BinaryFormula formula) {
  return [types, formula = std::move(formula)](OpContext& ctx) {
    const Values operands = typed_inputs(ctx, 0, 2, types);
    ctx.set_output(0, map_broadcast(ctx, operands, [&](const Exprs& x) { return formula(x[0], x[1]); }));
  };
}

ImportOp binary_op(TypeSet types, ExprKind kind) {
  return binary_op(types, [kind](const Expr& x, const Expr& y) { return apply(kind, {x, y}); });
}

Value* call_string_kernel(OpContext& ctx, std::string kernel, DType result) {
  return map_string_pairs(ctx, std::move(kernel), typed_inputs(ctx, 0, 2, type_set(DType::String)), result);
}

}  // namespace ingot::tf

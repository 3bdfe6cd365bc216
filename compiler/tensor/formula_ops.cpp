// Each importer checks its types, and maps its formula over the inputs.
#include "compiler/tensor/formula_ops.h"

#include "compiler/tensor/broadcast.h"
#include "compiler/tensor/elementwise.h"

namespace ingot::tensor {

using namespace ir;

std::function<void(OpView&)> unary_op(TypeSet types, UnaryFormula formula) {
  return [types, formula = std::move(formula)](OpView& op) {
    op.set_output(0, map_elements(op.builder(), typed_input(op, 0, types), formula));
  };
}

std::function<void(OpView&)> binary_op(TypeSet types, BinaryFormula formula) {
  return [types, formula = std::move(formula)](OpView& op) {
    const Values operands = typed_inputs(op, 0, 2, types);
    op.set_output(0, map_broadcast(op, operands, [&](const Exprs& x) { return formula(x[0], x[1]); }));
  };
}

std::function<void(OpView&)> binary_op(TypeSet types, ExprKind kind) {
  return binary_op(types, [kind](const Expr& x, const Expr& y) { return apply(kind, {x, y}); });
}

}  // namespace ingot::tensor

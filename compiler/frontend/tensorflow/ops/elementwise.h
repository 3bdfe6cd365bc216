// Importers for ops that are one formula, applied to each element.
#pragma once

#include "compiler/frontend/tensorflow/ops/common.h"

namespace ingot::tf {

using UnaryFormula = std::function<ir::Expr(const ir::Expr&)>;
using BinaryFormula = std::function<ir::Expr(const ir::Expr&, const ir::Expr&)>;

ImportOp unary_op(TypeSet types, UnaryFormula formula);
// The two inputs have one type, and broadcast.
ImportOp binary_op(TypeSet types, BinaryFormula formula);
ImportOp binary_op(TypeSet types, ir::ExprKind kind);

// Broadcasts two string inputs, and gives them to a runtime kernel that works element by element.
ir::Value* call_string_kernel(OpContext& ctx, std::string kernel, DType result);

}  // namespace ingot::tf

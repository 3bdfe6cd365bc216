// Importers for ops that are one formula, applied to each element.
#pragma once

#include <functional>

#include "compiler/tensor/op_view.h"

namespace ingot::tensor {

using UnaryFormula = std::function<ir::Expr(const ir::Expr&)>;
using BinaryFormula = std::function<ir::Expr(const ir::Expr&, const ir::Expr&)>;

std::function<void(OpView&)> unary_op(TypeSet types, UnaryFormula formula);
// The two inputs have one type, and broadcast.
std::function<void(OpView&)> binary_op(TypeSet types, BinaryFormula formula);
std::function<void(OpView&)> binary_op(TypeSet types, ir::ExprKind kind);

}  // namespace ingot::tensor

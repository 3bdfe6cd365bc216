// Functions of c64 elements, written in terms of their real and imaginary parts.
#pragma once

#include "compiler/ir/expr.h"

namespace ingot::tensor {

// These four take real numbers too.
ir::Expr real_part(const ir::Expr& z);
ir::Expr imaginary_part(const ir::Expr& z);
ir::Expr conjugate(const ir::Expr& z);
ir::Expr magnitude(const ir::Expr& z);

ir::Expr make_complex(const ir::Expr& real, const ir::Expr& imaginary);
ir::Expr argument(const ir::Expr& z);
// ir::unary(), which here takes c64 for Sqrt, Exp, Expm1, Log, Log1p, Sigmoid, Sin, Cos, Tan, Sinh, Cosh and Tanh.
ir::Expr evaluate(ir::ExprKind function, const ir::Expr& z);

}  // namespace ingot::tensor

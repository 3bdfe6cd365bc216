// Formulas that treat each element on its own.
#pragma once

#include <string_view>

#include "compiler/ir/builder.h"
#include "compiler/tensor/types.h"

namespace ingot::tensor {

ir::Value* map_elements(ir::Builder& b, ir::Value* tensor, FunctionRef<ir::Expr(const ir::Expr&)> formula);
ir::Value* cast_tensor(ir::Builder& b, DType dtype, ir::Value* tensor);

ir::Expr is_finite(const ir::Expr& x);
// -1, 0 or 1, and NaN for NaN.
ir::Expr real_sign(const ir::Expr& x);
// x to the power y. Small constant exponents become arithmetic.
ir::Expr real_power(const ir::Expr& x, const ir::Expr& y);
// Applies Relu, Relu6, LeakyRelu, Elu, Selu, Softsign, Softplus, Tanh, Sigmoid, GeluExact or GeluApproximate.
// Null for any other name.
ir::Expr activate(std::string_view name, const ir::Expr& x, double leaky_slope);

}  // namespace ingot::tensor

// Casts, powers and activations.
#include "compiler/tensor/elementwise.h"

#include <cmath>
#include <numbers>

namespace ingot::tensor {

using namespace ir;

namespace {

Expr activate_float(std::string_view name, const Expr& x, double leaky_slope) {
  constexpr double kSeluScale = 1.0507009873554805, kSeluAlpha = 1.6732632423543772;
  if (name == "LeakyRelu") return select(greater(x, 0), x, x * leaky_slope);
  if (name == "Elu") return select(less(x, 0), unary(ExprKind::Exp, x) - 1, x);
  if (name == "Selu") {
    return select(less(x, 0), (unary(ExprKind::Exp, x) - 1) * (kSeluScale * kSeluAlpha), x * kSeluScale);
  }
  if (name == "Softsign") return x / (unary(ExprKind::Abs, x) + 1);
  if (name == "Softplus") {
    // Past this the result rounds to x, and further on the exponential overflows.
    const double linear_from = x.dtype() == DType::F64 ? 37 : 17;
    return select(greater(x, linear_from), x, unary(ExprKind::Log1p, unary(ExprKind::Exp, x)));
  }
  if (name == "Tanh") return unary(ExprKind::Tanh, x);
  if (name == "Sigmoid") return unary(ExprKind::Sigmoid, x);
  if (name == "GeluExact") return x * 0.5 * (unary(ExprKind::Erf, x * (1 / std::numbers::sqrt2)) + 1);
  if (name == "GeluApproximate") {
    return x * 0.5 * (unary(ExprKind::Tanh, (x + x * x * x * 0.044715) * std::sqrt(2 / std::numbers::pi)) + 1);
  }
  return {};
}

// Null unless the exponent is one that arithmetic handles as well as pow() does.
Expr simple_power(const Expr& x, double exponent) {
  if (exponent == 0) return one(x.dtype());
  if (exponent == 1) return x;
  if (exponent == 2) return x * x;
  if (exponent == 3) return x * x * x;
  if (exponent == 4) return (x * x) * (x * x);
  if (!is_float(x.dtype())) return {};
  if (exponent == -1) return 1 / x;
  if (std::abs(exponent) != 0.5) return {};
  // Unlike the square root, the power is positive at -0 and at minus infinity.
  const Expr root = select(equal(x, -HUGE_VAL), -x, unary(ExprKind::Abs, unary(ExprKind::Sqrt, x)));
  return exponent > 0 ? root : 1 / root;
}

}  // namespace

Value* map_elements(Builder& b, Value* tensor, FunctionRef<Expr(const Expr&)> formula) {
  return b.compute(tensor->shape(), [&](const Exprs& i) { return formula(load(tensor, i)); });
}

Value* cast_tensor(Builder& b, DType dtype, Value* tensor) {
  if (tensor->dtype() == dtype) return tensor;
  return map_elements(b, tensor, [&](const Expr& x) { return cast(dtype, x); });
}

Expr activate(std::string_view name, const Expr& x, double leaky_slope) {
  if (name == "Relu") return maximum(x, 0);
  if (name == "Relu6") return minimum(maximum(x, 0), 6);
  const Expr wide = activate_float(name, widen(x), leaky_slope);
  return wide ? cast(x.dtype(), wide) : wide;
}

Expr is_finite(const Expr& x) { return less(unary(ExprKind::Abs, x), HUGE_VAL); }

Expr real_sign(const Expr& x) { return select(greater(x, 0), one(x.dtype()), select(less(x, 0), -one(x.dtype()), x)); }

Expr real_power(const Expr& x, const Expr& y) {
  const Expr simple = y.is_constant() ? simple_power(widen(x), bits_to_double(y.dtype(), y.bits())) : Expr();
  return simple ? cast(x.dtype(), simple) : apply(ExprKind::Pow, {x, y});
}

}  // namespace ingot::tensor

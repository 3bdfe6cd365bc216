// The derivatives of Lgamma. Each sums its series up to where an asymptotic expansion holds, in float64.
#include <cmath>
#include <numbers>

#include "compiler/frontend/tensorflow/ops/common.h"
#include "compiler/tensor/formula_ops.h"

namespace ingot::tf {

using namespace ir;

namespace {

// From here on, the expansions are as exact as float64.
constexpr int kFar = 16;
// The Bernoulli numbers B2, B4 and so on.
constexpr double kBernoulli[] = {1.0 / 6, -1.0 / 30, 1.0 / 42, -1.0 / 30, 5.0 / 66, -691.0 / 2730, 7.0 / 6};

Expr wide(const Expr& x) { return cast(DType::F64, x); }
Expr number(double x) { return real(DType::F64, x); }
Expr is_whole(const Expr& x) { return equal(x, unary(ExprKind::Floor, x)); }
Expr raise(const Expr& x, const Expr& exponent) { return apply(ExprKind::Pow, {x, exponent}); }

Expr digamma(const Expr& x) {
  const Expr is_reflected = less_equal(x, 0);
  const Expr start = select(is_reflected, 1 - x, x), far = start + kFar;
  Expr sum = unary(ExprKind::Log, far) - 0.5 / far, power = number(1);
  for (int k = 0; k < std::ssize(kBernoulli); ++k) {
    power = power / (far * far);
    sum = sum - power * (kBernoulli[k] / (2 * k + 2));
  }
  for (int k = 0; k < kFar; ++k) sum = sum - 1 / (start + k);
  const Expr turn = std::numbers::pi / unary(ExprKind::Tan, (x - unary(ExprKind::Round, x)) * std::numbers::pi);
  return select(is_reflected, select(is_whole(x), number(NAN), sum - turn), sum);
}

// Hurwitz's: the sum of (q + k)^-s over all k from 0, by the Euler-Maclaurin formula.
Expr zeta(const Expr& s, const Expr& q) {
  constexpr double kMostNegative = -1e6;
  const Expr count = clamp(cast(DType::I64, -q), 0, static_cast<int64_t>(-kMostNegative)) + kFar;
  const Exprs k = inner_indices({count});
  const Expr far = q + wide(count);
  Expr tail = far / (s - 1) + 0.5, factor = s / (2 * far);
  for (int n = 0; n < std::ssize(kBernoulli); ++n) {
    tail = tail + factor * kBernoulli[n];
    factor = factor * (s + (2 * n + 1)) * (s + (2 * n + 2)) / (far * far * ((2 * n + 3) * (2 * n + 4)));
  }
  const Expr sum = reduce(Reducer::Sum, k, raise(q + wide(k[0]), -s)) + tail * raise(far, -s);
  const Expr at_pole = select(is_whole(s / 2), number(HUGE_VAL), number(NAN));
  const Expr regular = select(less(q, kMostNegative), number(NAN), select(equal(q, HUGE_VAL), number(0), sum));
  const Expr value = select(less_equal(q, 0) & is_whole(q), at_pole, regular);
  return select(equal(s, 1), number(HUGE_VAL), select(less(s, 1), number(NAN), value));
}

Expr polygamma(const Expr& order, const Expr& x) {
  const Expr factorial = unary(ExprKind::Exp, unary(ExprKind::Lgamma, order + 1));
  const Expr higher = select(is_whole(order / 2), -factorial, factorial) * zeta(order + 1, x);
  return select(is_whole(order), select(equal(order, 0), digamma(x), higher), number(NAN));
}

ImportOp widened_op(Expr (*formula)(const Expr&, const Expr&)) {
  return binary_op(kFloats, [=](const Expr& a, const Expr& b) { return cast(a.dtype(), formula(wide(a), wide(b))); });
}

}  // namespace

void add_gamma_ops(OpTable& table) {
  table.begin_family("Elementwise maths");
  table.add({"Digamma"}, unary_op(kFloats, [](const Expr& x) { return cast(x.dtype(), digamma(wide(x))); }));
  const OpNotes notes{.limits = "A fractional second operand below -1,000,000 gives NaN."};
  table.add({"Polygamma"}, widened_op(polygamma), notes);
  table.add({"Zeta"}, widened_op(zeta), notes);
}

}  // namespace ingot::tf

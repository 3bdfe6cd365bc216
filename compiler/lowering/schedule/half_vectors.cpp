#include "compiler/lowering/schedule/half_vectors.h"

#include <cmath>

namespace ingot::lowering {
namespace {

constexpr int32_t kSignBit = INT32_MIN;
// The difference between the exponent biases of float32 and float16.
constexpr int32_t kRebias = 112 << 23;
constexpr double kSmallestNormal = 0x1p-14;
constexpr double kFirstInfinite = 65520;

Expr bits_of(const Expr& x) { return bitcast(DType::I32, x); }
Expr float_from(const Expr& bits) { return bitcast(DType::F32, bits); }

// Rounds to nearest even, and clears the last `dropped` bits.
Expr round_bits(const Expr& bits, int dropped) {
  return (bits + ((1 << (dropped - 1)) - 1) + (bits >> dropped & 1)) & -(1 << dropped);
}

// The nearest number of type `half`, as a float32.
Expr rounded(DType half, const Expr& x) {
  if (half == DType::BF16)
    return float_from(select(equal(x, x), round_bits(bits_of(x), 16), (bits_of(x) | 1 << 22) & -(1 << 16)));
  const Expr size = unary(ExprKind::Abs, x);
  // Adding one half rounds to the spacing of the subnormals.
  const Expr finite =
      select(less(size, kSmallestNormal), (size + 0.5) - 0.5, float_from(round_bits(bits_of(size), 13)));
  const Expr other = select(equal(x, x), real(DType::F32, INFINITY), real(DType::F32, NAN));
  return float_from(bits_of(select(less(size, kFirstInfinite), finite, other)) | (bits_of(x) & kSignBit));
}

// Only the low sixteen bits count.
Expr half_bits(DType half, const Expr& x) {
  if (half == DType::BF16) return bits_of(rounded(half, x)) >> 16;
  const Expr size = unary(ExprKind::Abs, x);
  const Expr subnormal = bits_of(size + 0.5) - bits_of(real(DType::F32, 0.5));
  const Expr finite = select(less(size, kSmallestNormal), subnormal, (round_bits(bits_of(size), 13) - kRebias) >> 13);
  const Expr other = select(equal(x, x), integer(DType::I32, 0x7c00), integer(DType::I32, 0x7e00));
  return select(less(size, kFirstInfinite), finite, other) | (bits_of(x) >> 16 & 0x8000);
}

bool is_rounding(const Expr& expr) { return expr.is(ExprKind::Cast) && is_half(expr.dtype()); }

}  // namespace

KernelBody with_wide_halves(KernelBody body) {
  for (Store& store : body.stores) {
    if (is_rounding(store.element)) store.element = half_bits(store.element.dtype(), store.element.arg(0));
  }
  return body.transformed([](const Expr& expr, auto recurse) -> Expr {
    if (!expr.is(ExprKind::Cast) || expr.is_uniform() || !is_rounding(expr.arg(0))) return {};
    return rounded(expr.arg(0).dtype(), recurse(expr.arg(0).arg(0)));
  });
}

}  // namespace ingot::lowering

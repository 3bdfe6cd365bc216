// Makes conversions, simplified.
#include "compiler/ir/expr.h"
#include "compiler/ir/range.h"
#include "compiler/ir/scalar.h"
#include "compiler/support/error.h"

namespace ingot::ir {
namespace {

using enum ExprKind;

// Scalar i32 arithmetic done again in i64, where that gives the same number. Null if it might not.
Expr widen(const Expr& x, bool trust_sizes) {
  constexpr int kMaxWeight = 200;
  if (x.dtype() != DType::I32 || !x.is_uniform() || x.weight() > kMaxWeight) return {};
  const auto operand = [&](const Expr& arg) { return trust_sizes ? to_size(arg) : cast(DType::I64, arg); };
  Expr wide;
  switch (x.kind()) {
    case Cast: wide = x.arg(0).dtype() == DType::I64 ? x.arg(0) : Expr(); break;
    case Select: wide = select(x.arg(0), operand(x.arg(1)), operand(x.arg(2))); break;
    case Neg: wide = -operand(x.arg(0)); break;
    case Add:
    case Sub:
    case Mul:
    case Div:
    case Rem:
    case FloorDiv:
    case FloorMod:
    case Min:
    case Max: wide = apply(x.kind(), {operand(x.arg(0)), operand(x.arg(1))}); break;
    default: break;
  }
  return wide && (fits(wide.range(), DType::I32) || (trust_sizes && !wide.has_load())) ? wide : Expr();
}

}  // namespace

Expr cast(DType dtype, const Expr& x) {
  const DType from = x.dtype();
  if (from == dtype) return x;
  INGOT_ASSERT(from != DType::String && dtype != DType::String);
  if (dtype == DType::Bool) return not_equal(x, zero(from));
  if (from == DType::C64) return cast(dtype, unary(Real, x));
  if (dtype == DType::C64) return apply(Complex, {cast(DType::F32, x), zero(DType::F32)});
  if ((is_half(from) && dtype != DType::F32) || (is_half(dtype) && from != DType::F32)) {
    return cast(dtype, cast(DType::F32, x));
  }
  if (x.is_constant()) return from_bits(dtype, evaluate_cast(dtype, from, x.bits()));
  if (x.is(Cast)) {
    const Expr& inner = x.arg(0);
    const bool is_exact = is_integer(from) ? is_bounded(inner.range()) && fits(inner.range(), from)
                                           : is_float(inner.dtype()) && byte_size(inner.dtype()) < byte_size(from);
    // A half goes through f32 on its way to any other type.
    if (is_exact && (!is_half(inner.dtype()) || inner.dtype() == dtype)) return cast(dtype, inner);
  }
  if (const Expr wide = dtype == DType::I64 ? widen(x, false) : Expr()) return wide;
  return Expr::make(Cast, dtype, {x});
}

Expr to_size(const Expr& x) {
  INGOT_ASSERT(is_integer(x.dtype()) || x.dtype() == DType::Bool);
  const Expr wide = widen(x, true);
  return wide ? wide : cast(DType::I64, x);
}

Expr bitcast(DType dtype, const Expr& x) {
  if (x.dtype() == dtype) return x;
  INGOT_ASSERT(byte_size(dtype) == byte_size(x.dtype()) && dtype != DType::String && x.dtype() != DType::String);
  if (byte_size(dtype) == 1 || (is_integer(dtype) && is_integer(x.dtype()))) return cast(dtype, x);
  if (x.is_constant()) return from_bits(dtype, x.bits());
  return x.is(Bitcast) ? bitcast(dtype, x.arg(0)) : Expr::make(Bitcast, dtype, {x});
}

}  // namespace ingot::ir

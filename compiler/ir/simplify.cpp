// Makes operator nodes, simplified. Rules on floats keep IEEE results.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "compiler/ir/expr.h"
#include "compiler/ir/polynomial.h"
#include "compiler/ir/prove.h"
#include "compiler/ir/range.h"
#include "compiler/ir/scalar.h"
#include "compiler/support/error.h"

namespace ingot::ir {
namespace {

using enum ExprKind;

bool is_commutative(ExprKind kind) {
  return kind == Add || kind == Mul || kind == Min || kind == Max || kind == And || kind == Or || kind == Xor ||
         kind == Equal || kind == NotEqual;
}

Expr simplify_broadcast(const Exprs& args) {
  Exprs sizes;
  for (const Expr& arg : args) {
    for (const Expr& size : arg.is(Broadcast) ? arg.args() : Exprs{arg}) {
      if (size.is_one()) continue;
      if (size.is_constant()) return size;
      if (std::find(sizes.begin(), sizes.end(), size) == sizes.end()) sizes.push_back(size);
    }
  }
  if (sizes.size() < 2) return sizes.empty() ? Expr(1) : sizes[0];
  std::sort(sizes.begin(), sizes.end(), [](const Expr& a, const Expr& b) { return a.id() < b.id(); });
  return Expr::make(Broadcast, DType::I64, sizes);
}

Expr simplify_choice(ExprKind kind, const Expr& condition, const Expr& a, const Expr& b) {
  INGOT_ASSERT(condition.dtype() == DType::Bool && a.dtype() == b.dtype());
  if (condition.is_constant()) return condition.is_true() ? a : b;
  if (a == b) return a;
  if (condition.is(Not)) return simplify_choice(kind, condition.arg(0), b, a);
  if (kind == When && a.is(When) && a.arg(2) == b && !a.arg(0).has_load()) {
    return simplify_choice(When, condition & a.arg(0), a.arg(1), b);
  }
  const auto is_safe = [](const Expr& side) { return side.is_uniform() || !side.has_load(); };
  if (is_safe(a) && is_safe(b)) kind = Select;
  if (kind == Select && a.dtype() == DType::Bool) {
    if (b.is_constant()) return b.is_true() ? ~condition | a : condition & a;
    if (a.is_constant()) return a.is_true() ? condition | b : ~condition & b;
  }
  return Expr::make(kind, a.dtype(), {condition, a, b});
}

Expr expand_complex(ExprKind kind, const Exprs& args) {
  const Expr a = unary(Real, args[0]);
  const Expr b = unary(Imag, args[0]);
  if (kind == Neg) return apply(Complex, {-a, -b});
  INGOT_ASSERT(args.size() == 2);
  const Expr c = unary(Real, args[1]);
  const Expr d = unary(Imag, args[1]);
  switch (kind) {
    case Add: return apply(Complex, {a + c, b + d});
    case Sub: return apply(Complex, {a - c, b - d});
    case Mul: return apply(Complex, {a * c - b * d, a * d + b * c});
    case Div: {
      // Scaled, so that the squares neither overflow nor vanish.
      const Expr scale = maximum(unary(Abs, c), unary(Abs, d));
      const Expr p = c / scale;
      const Expr q = d / scale;
      const Expr norm = c * p + d * q;
      return apply(Complex, {(a * p + b * q) / norm, (b * p - a * q) / norm});
    }
    case Equal: return equal(a, c) & equal(b, d);
    case NotEqual: return not_equal(a, c) | not_equal(b, d);
    default: INGOT_UNREACHABLE("not a complex operator");
  }
}

Expr simplify_not(const Expr& x) {
  if (x.is(Not)) return x.arg(0);
  if (x.is(Equal) || x.is(NotEqual)) return Expr::make(x.is(Equal) ? NotEqual : Equal, DType::Bool, x.args());
  if (is_comparison(x.kind()) && !is_float(x.arg(0).dtype())) {
    return Expr::make(x.is(Less) ? LessEqual : Less, DType::Bool, {x.arg(1), x.arg(0)});
  }
  return {};
}

Expr simplify_unary(ExprKind kind, const Expr& x) {
  const bool is_whole = is_integer(x.dtype());
  switch (kind) {
    case Real:
    case Imag: return x.is(Complex) ? x.arg(kind == Imag) : Expr();
    case Neg:
      if (x.dtype() == DType::I64) return x * -1;
      return x.is(Neg) ? x.arg(0) : Expr();
    case Abs: return is_unsigned(x.dtype()) || x.range().low >= 0 ? x : Expr();
    case Not: return simplify_not(x);
    case Floor:
      if (const auto range = float_range(x); range && range->low > 0 && std::floor(range->low) + 1 > range->high) {
        return real(x.dtype(), std::floor(range->low));
      }
      [[fallthrough]];
    case Ceil:
    case Round: return is_whole ? x : Expr();
    default: return {};
  }
}

// x = quotient * divisor + rest, with as much as possible in the quotient.
Expr simplify_division(ExprKind kind, const Expr& x, const Expr& divisor) {
  if (!is_bounded(x.range()) || divisor.range().high <= 0) return {};
  // A symbolic divisor may be zero, where cancelling it changes the result: that is harmless only for sizes.
  if (divisor.has_load() && !divisor.is_uniform()) return {};
  const Polynomial polynomial(divisor);
  const Expr quotient = Polynomial(x).divisible_part(polynomial.terms()[0]).to_expr();
  const Expr rest = x - quotient * divisor;
  if (rest.is_zero() || prove_in_range(rest, divisor)) return kind == FloorDiv ? quotient : rest;
  if (!divisor.is_constant()) return {};
  // (24 + b) / 16 is 1, if b is below 8.
  if (const Range range = rest.range(); is_bounded(range) && !rest.is_constant()) {
    const Expr whole = Expr(range.low) / divisor;
    if (whole == Expr(range.high) / divisor) return kind == FloorDiv ? quotient + whole : rest - whole * divisor;
  }
  if (!quotient.is_zero()) return kind == FloorDiv ? quotient + rest / divisor : rest % divisor;
  // (8a + b) / 24 is a / 3, if b is below 8.
  const Polynomial dividend(x);
  for (const Polynomial::Term& term : dividend.terms()) {
    const int64_t factor = term.atoms.empty() ? 1 : std::gcd(term.coefficient, *divisor.as_int());
    const Expr coarse = dividend.divisible_part({{}, factor}).to_expr();
    const Expr fine = x - coarse * factor;
    if (factor == 1 || fine.range().low < 0 || fine.range().high >= factor) continue;
    return kind == FloorDiv ? coarse / (divisor / factor) : coarse % (divisor / factor) * factor + fine;
  }
  return {};
}

Expr simplify_size_operator(ExprKind kind, const Expr& a, const Expr& b) {
  // Past this, multiplying out costs more than it can gain.
  constexpr size_t kMaxTerms = 256;
  switch (kind) {
    case Add: return (Polynomial(a) + Polynomial(b)).to_expr();
    case Sub: return (Polynomial(a) + Polynomial(b) * Polynomial(Expr(-1))).to_expr();
    case Mul: {
      const auto opaque = [](const Expr& x) { return Expr::make(Cast, DType::I64, {cast(DType::U64, x)}); };
      if (a.is_constant() || b.is_constant() || int64_t{a.weight()} * b.weight() <= kMaxTerms * 16) {
        return (Polynomial(a) * Polynomial(b)).to_expr();
      }
      return (Polynomial(opaque(a)) * Polynomial(opaque(b))).to_expr();
    }
    case Div:
    case Rem:
      if (b.range().low < 0 || !prove_not_negative(a)) return {};
      return kind == Div ? a / b : a % b;
    case FloorDiv:
    case FloorMod: return simplify_division(kind, a, b);
    case Min:
    case Max:
      if (prove_less_equal(a, b)) return kind == Min ? a : b;
      if (prove_less_equal(b, a)) return kind == Min ? b : a;
      return {};
    case Less:
      if (prove_less(a, b)) return boolean(true);
      return prove_less_equal(b, a) ? boolean(false) : Expr();
    case LessEqual: return ~less(b, a);
    case Equal: return prove_less(a, b) || prove_less(b, a) ? boolean(false) : Expr();
    case NotEqual: return ~equal(a, b);
    default: return {};
  }
}

// A constant operand of a commutative operator is `b`.
Expr simplify_integer(ExprKind kind, const Expr& a, const Expr& b) {
  const DType dtype = a.dtype();
  if (a == b) {
    if (is_comparison(kind)) return boolean(kind == Equal || kind == LessEqual);
    if (kind == Min || kind == Max || kind == And || kind == Or) return a;
    if (kind == Sub || kind == Xor) return zero(dtype);
  }
  if (b.is_zero()) {
    if (kind == Add || kind == Sub || kind == Or || kind == Xor || kind == ShiftLeft || kind == ShiftRight) return a;
    if (kind == RoundShift) return a;
    if (kind == MulHigh) return b;
    if (kind == Mul || kind == And || kind == Div || kind == Rem || kind == FloorDiv || kind == FloorMod) return b;
  }
  if (dtype == DType::Bool) {
    if (kind == Min || kind == Max) return kind == Min ? a & b : a | b;
    if (kind == Equal || kind == NotEqual) return kind == Equal ? ~(a ^ b) : a ^ b;
    if (kind == Less || kind == LessEqual) return kind == Less ? ~a & b : ~a | b;
    if (b.is_true()) return kind == And ? a : kind == Or ? b : ~a;
    return (kind == And || kind == Or) && a == ~b ? boolean(kind == Or) : Expr();
  }
  if (b.is_one() && (kind == Mul || kind == Div || kind == FloorDiv)) return a;
  if (b.is_one() && (kind == Rem || kind == FloorMod)) return zero(dtype);
  if (dtype == DType::I64) return simplify_size_operator(kind, a, b);
  if (is_unsigned(dtype) && (kind == FloorDiv || kind == FloorMod)) return apply(kind == FloorDiv ? Div : Rem, {a, b});
  // Facts about sizes are kept in i64.
  if (dtype == DType::I32 && is_comparison(kind) && a.is_uniform() && b.is_uniform()) {
    return apply(kind, {cast(DType::I64, a), cast(DType::I64, b)});
  }
  if (dtype != DType::U64 && (kind == Less || kind == LessEqual)) {
    if (a.range().high < b.range().low + (kind == LessEqual)) return boolean(true);
    if (b.range().high < a.range().low + (kind == Less)) return boolean(false);
  }
  return {};
}

Expr simplify_float(ExprKind kind, const Expr& a, const Expr& b) {
  const DType dtype = a.dtype();
  const double constant = b.is_constant() ? bits_to_double(dtype, b.bits()) : NAN;
  if ((kind == Mul || kind == Div) && constant == 1) return a;
  if (kind == Sub && b.is_constant() && b.bits() == 0) return a;
  if (int exponent = 0; kind == Div && std::abs(std::frexp(constant, &exponent)) == 0.5 && std::abs(exponent) < 100) {
    return a * (1 / constant);
  }
  if (kind == Complex && a.is(Real) && b.is(Imag) && a.arg(0) == b.arg(0)) return a.arg(0);
  if (kind == FloorDiv) return unary(Floor, a / b);
  if (kind == FloorMod) {
    const Expr rest = apply(Rem, {a, b});
    return select(not_equal(rest, 0) & (less(rest, 0) ^ less(b, 0)), rest + b, rest);
  }
  if (kind == Less || kind == LessEqual) {
    const auto x = float_range(a);
    const auto y = x ? float_range(b) : std::nullopt;
    if (x && y && (kind == Less ? x->high < y->low : x->high <= y->low)) return boolean(true);
    if (x && y && (kind == Less ? x->low >= y->high : x->low > y->high)) return boolean(false);
  }
  return {};
}

DType result_type(ExprKind kind, DType operand) {
  if (is_comparison(kind)) return DType::Bool;
  return kind == Complex ? DType::C64 : kind == Real || kind == Imag ? DType::F32 : operand;
}

}  // namespace

Expr apply(ExprKind kind, Exprs args) {
  INGOT_ASSERT(kind >= When && kind != Cast && kind != Bitcast && !args.empty());
  if (kind == When || kind == Select) return simplify_choice(kind, args[0], args[1], args[2]);
  if (kind == Broadcast) return simplify_broadcast(args);
  if (args.size() > 2) {
    Expr result = args[0];
    for (size_t i = 1; i < args.size(); ++i) result = apply(kind, {result, args[i]});
    return result;
  }
  const DType dtype = args[0].dtype();
  INGOT_ASSERT(args.back().dtype() == dtype && dtype != DType::String);
  INGOT_ASSERT(dtype == DType::I32 || (kind != MulHigh && kind != RoundShift));
  if (is_half(dtype)) {
    for (Expr& arg : args) arg = cast(DType::F32, arg);
    return cast(result_type(kind, dtype), apply(kind, args));
  }
  if (dtype == DType::C64 && kind != Real && kind != Imag) return expand_complex(kind, args);

  if (args.size() == 2 && is_commutative(kind) &&
      (args[0].is_constant() || (!args[1].is_constant() && !is_float(dtype) && args[1].id() < args[0].id()))) {
    std::swap(args[0], args[1]);
  }
  const bool is_expanded = is_float(dtype) ? kind == FloorDiv || kind == FloorMod : kind >= Floor && kind <= Round;
  if (args[0].is_constant() && args.back().is_constant() && !is_expanded) {
    return from_bits(result_type(kind, dtype), evaluate_operator(kind, dtype, args[0].bits(), args.back().bits()));
  }
  Expr simpler = args.size() == 1  ? simplify_unary(kind, args[0])
                 : is_float(dtype) ? simplify_float(kind, args[0], args[1])
                                   : simplify_integer(kind, args[0], args[1]);
  return simpler ? simpler : Expr::make(kind, result_type(kind, dtype), std::move(args));
}

}  // namespace ingot::ir

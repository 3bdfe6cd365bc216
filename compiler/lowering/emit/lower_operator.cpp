#include "compiler/lowering/emit/lower_operator.h"

#include <algorithm>
#include <cmath>

#include "compiler/ir/prove.h"
#include "compiler/ir/range.h"
#include "compiler/ir/scalar.h"
#include "compiler/loop_ir/types.h"
#include "compiler/lowering/emit/vector_math.h"
#include "compiler/lowering/schedule/vector_types.h"
#include "compiler/support/error.h"

namespace ingot::lowering {
namespace {

using namespace loop;
using ir::ExprKind;

// What holds `dtype` in an operation on `x`.
Scalar scalar_beside(const Expr& x, DType dtype) {
  if (x->type.lanes == 1) return register_scalar(dtype);
  return lane_scalar(dtype, x->type.scalar == Scalar::Bool ? 4 : bit_width(x->type.scalar) / 8);
}

Expr integer_from_float(Code& code, DType to, DType from, const Expr& x) {
  const Type type = with_scalar(x->type, scalar_beside(x, to));
  const double low = bits_to_double(to, lowest_bits(to));
  // A power of two, so exact in any float type; the float below it is in range.
  const double past = std::ldexp(1, 8 * byte_size(to) - is_signed(to));
  const double high = from == DType::F32 ? std::nextafter(static_cast<float>(past), 0.0f) : std::nextafter(past, 0.0);
  const Expr defined = code.temporary(select(equal(x, x), x, number(x, 0)));
  const Expr clamped = code.temporary(binary(Op::Min, binary(Op::Max, defined, number(x, low)), number(x, high)));
  return select(binary(Op::LessEqual, number(x, past), x), constant(type, highest_bits(to)),
                convert(type.scalar, clamped));
}

Expr lower_cast(Code& code, DType to, DType from, const Expr& x) {
  if (from == DType::F16) return call("ingot_rt_f16_to_float", {Scalar::F32}, {convert(Scalar::U32, x)});
  if (from == DType::BF16) {
    return bitcast({Scalar::F32}, binary(Op::ShiftLeft, convert(Scalar::U32, x), constant({Scalar::U32}, 16)));
  }
  if (is_half(to)) {
    return convert(Scalar::U16,
                   call(to == DType::F16 ? "ingot_rt_float_to_f16" : "ingot_rt_float_to_bf16", {Scalar::U32}, {x}));
  }
  return is_float(from) && is_integer(to) ? integer_from_float(code, to, from, x) : convert(scalar_beside(x, to), x);
}

Expr lower_division(Code& code, const ir::Expr& expr, const Expr& a, const Expr& b) {
  const bool wants_quotient = expr.is(ExprKind::Div) || expr.is(ExprKind::FloorDiv);
  const Op op = wants_quotient ? Op::Div : Op::Rem;
  const ir::Range dividend = expr.arg(0).range();
  const ir::Range divisor = expr.arg(1).range();
  const Expr zero = number(a, 0);
  const Expr one = number(a, 1);
  if (is_unsigned(expr.dtype()) || (dividend.low >= 0 && divisor.low >= 0)) {
    // Narrow unsigned division is faster everywhere, and needs no library call on a 32-bit target.
    const Scalar narrow = ir::fits(dividend, DType::U32) && ir::fits(divisor, DType::U32) ? Scalar::U32 : Scalar::U64;
    const Expr safe = divisor.low > 0 ? b : select(equal(b, zero), one, b);
    const Expr result = convert(a->type.scalar, binary(op, convert(narrow, a), convert(narrow, safe)));
    return divisor.low > 0 ? result : select(equal(b, zero), zero, result);
  }
  const Expr is_minus_one = equal(b, number(a, -1));
  const Expr safe = divisor.low > 0 ? b : code.temporary(select(equal(b, zero) | is_minus_one, one, b));
  Expr result = binary(op, a, safe);
  if (expr.is(ExprKind::FloorDiv) || expr.is(ExprKind::FloorMod)) {
    const Expr rest = code.temporary(binary(Op::Rem, a, safe));
    const Expr rounded_up =
        divisor.low > 0 ? less(rest, zero) : not_equal(rest, zero) & less(binary(Op::Xor, rest, safe), zero);
    result = wants_quotient ? result - convert(a->type.scalar, rounded_up) : rest + select(rounded_up, safe, zero);
  }
  if (divisor.low > 0 || !wants_quotient) return result;
  return select(equal(b, zero), zero, select(is_minus_one, zero - a, code.temporary(result)));
}

Expr lower_integer_power(Code& code, const Expr& base, const Expr& exponent) {
  const Expr result = code.declare("power", number(base, 1));
  const Expr square = code.declare("square", base);
  const Expr rest = code.declare("exponent", convert(Scalar::U64, exponent));
  code.loop([&] {
    code.if_then(equal(rest, number(rest, 0)), [&] { code.break_loop(); });
    code.assign(result, select(convert(Scalar::Bool, rest & number(rest, 1)), result * square, result));
    code.assign(square, square * square);
    code.assign(rest, binary(Op::ShiftRight, rest, number(rest, 1)));
  });
  return result;
}

Expr lower_extreme(Op op, DType dtype, const Expr& a, const Expr& b) {
  if (!is_float(dtype)) return binary(op, a, b);
  const bool is_number = b->op == Op::Constant && !std::isnan(bits_to_double(dtype, b->bits));
  return is_number ? binary(op, b, a) : select(not_equal(a, a), a, binary(op, a, b));
}

Expr lower_shift(Op op, DType dtype, const Expr& a, const Expr& count) {
  const int mask = 8 * byte_size(dtype) - 1;
  return binary(op, a,
                count->op == Op::Constant ? constant(count->type, count->bits & mask) : count & number(count, mask));
}

Expr lower_mul_high(const Expr& a, const Expr& b) {
  if (a->type.lanes > 1) return binary(Op::MulHigh, a, b);
  const Expr product = convert(Scalar::I64, a) * convert(Scalar::I64, b);
  return convert(Scalar::I32, binary(Op::ShiftRight, product + i64(int64_t{1} << 30), i64(31)));
}

// Rounds up if the bits shifted out are more than half, or exactly half of a number that is not negative.
Expr lower_round_shift(Code& code, const Expr& a, const Expr& count) {
  const Expr x = code.temporary(a);
  const Expr one = number(x, 1);
  const Expr mask = code.temporary(lower_shift(Op::ShiftLeft, DType::I32, one, count) - one);
  const Expr threshold = binary(Op::ShiftRight, mask, one) - binary(Op::ShiftRight, x, number(x, 31));
  return lower_shift(Op::ShiftRight, DType::I32, x, count) + convert(Scalar::I32, less(threshold, x & mask));
}

Expr complex_part(const Expr& x) { return convert(Scalar::U64, bitcast({Scalar::U32}, x)); }

// A narrow integer in wide lanes may come out of this beyond its range.
Expr lower_unwrapped(CpuCode& unit, Code& code, const ir::Expr& expr, const std::vector<Expr>& args) {
  const DType dtype = expr.args().back().dtype();
  const Expr& a = args[0];
  const Expr& b = args.back();
  // Without vectors, libm's power is the faster one.
  const bool is_expanded = has_vector_math(expr.kind()) && (!expr.is(ExprKind::Pow) || unit.cpu.lanes() > 1);
  if (dtype == DType::F32 && is_expanded) return call_vector_math(unit, expr.kind(), args);
  switch (expr.kind()) {
    case ExprKind::Select: return select(a, args[1], b);
    case ExprKind::Broadcast: {
      Expr size = b;
      for (size_t i = args.size() - 1; i-- > 0;) size = select(equal(args[i], i64(1)), size, args[i]);
      return size;
    }
    case ExprKind::Cast: return lower_cast(code, expr.dtype(), dtype, a);
    case ExprKind::Bitcast: return bitcast(with_scalar(a->type, register_scalar(expr.dtype())), a);
    case ExprKind::Complex: return complex_part(a) | binary(Op::ShiftLeft, complex_part(b), constant(kU64, 32));
    case ExprKind::Real: return bitcast({Scalar::F32}, convert(Scalar::U32, a));
    case ExprKind::Imag:
      return bitcast({Scalar::F32}, convert(Scalar::U32, binary(Op::ShiftRight, a, constant(kU64, 32))));
    case ExprKind::Neg: return is_float(dtype) ? unary(Op::Neg, a) : number(a, 0) - a;
    case ExprKind::Abs: return is_float(dtype) ? unary(Op::Abs, a) : binary(Op::Max, a, number(a, 0) - a);
    case ExprKind::Not: return unary(Op::Not, a);
    case ExprKind::PopCount: {
      const Expr unsigned_bits = convert(Scalar::U64, a) & constant(kU64, ~uint64_t{0} >> (64 - 8 * byte_size(dtype)));
      return convert(a->type.scalar, unary(Op::PopCount, unsigned_bits));
    }
    case ExprKind::Floor: return unary(Op::Floor, a);
    case ExprKind::Ceil: return unary(Op::Ceil, a);
    case ExprKind::Round: return unary(Op::Round, a);
    case ExprKind::Sqrt: return unary(Op::Sqrt, a);
    case ExprKind::Sigmoid: return number(a, 1) / (number(a, 1) + call_libm(ExprKind::Exp, {unary(Op::Neg, a)}));
    case ExprKind::Add:
    case ExprKind::Mul: {
      Expr total = a;
      for (size_t i = 1; i < args.size(); ++i)
        total = binary(expr.is(ExprKind::Add) ? Op::Add : Op::Mul, total, args[i]);
      return total;
    }
    case ExprKind::Sub: return a - b;
    case ExprKind::Div:
    case ExprKind::Rem:
    case ExprKind::FloorDiv:
    case ExprKind::FloorMod:
      if (is_integer(dtype)) return lower_division(code, expr, a, b);
      return expr.is(ExprKind::Div) ? a / b : call_libm(expr.kind(), args);
    case ExprKind::Min: return lower_extreme(Op::Min, dtype, a, b);
    case ExprKind::Max: return lower_extreme(Op::Max, dtype, a, b);
    case ExprKind::Pow: return is_integer(dtype) ? lower_integer_power(code, a, b) : call_libm(expr.kind(), args);
    case ExprKind::And: return a & b;
    case ExprKind::Or: return a | b;
    case ExprKind::Xor: return binary(Op::Xor, a, b);
    case ExprKind::ShiftLeft:
    case ExprKind::ShiftRight: {
      const Op op = expr.is(ExprKind::ShiftLeft) ? Op::ShiftLeft : Op::ShiftRight;
      const ir::Range count = expr.arg(1).range();
      return count.low >= 0 && count.high < 8 * byte_size(dtype) ? binary(op, a, b) : lower_shift(op, dtype, a, b);
    }
    case ExprKind::MulHigh: return lower_mul_high(a, b);
    case ExprKind::RoundShift: return lower_round_shift(code, a, b);
    case ExprKind::Equal: return equal(a, b);
    case ExprKind::NotEqual: return not_equal(a, b);
    case ExprKind::Less: return less(a, b);
    case ExprKind::LessEqual: return binary(Op::LessEqual, a, b);
    default: INGOT_ASSERT(is_float(dtype)); return call_libm(expr.kind(), args);
  }
}

bool may_leave_its_range(const ir::Expr& expr) {
  switch (expr.kind()) {
    case ExprKind::Cast: return is_integer(expr.arg(0).dtype()) && !ir::fits(expr.arg(0).range(), expr.dtype());
    case ExprKind::Neg:
    case ExprKind::Abs:
    case ExprKind::Not:
    case ExprKind::Add:
    case ExprKind::Sub:
    case ExprKind::Mul:
    case ExprKind::ShiftLeft: return true;
    default: return false;
  }
}

}  // namespace

Expr lower_combine(ir::Reducer reducer, DType dtype, const Expr& total, const Expr& term) {
  switch (ir::reducer_operator(reducer, dtype)) {
    case ExprKind::Add: return total + term;
    case ExprKind::Mul: return total * term;
    case ExprKind::And: return total & term;
    case ExprKind::Or: return total | term;
    default: return lower_extreme(reducer == ir::Reducer::Min ? Op::Min : Op::Max, dtype, term, total);
  }
}

Scalar lane_scalar(DType dtype, int lane_bytes) {
  if (!is_integer(dtype) || byte_size(dtype) >= lane_bytes) return register_scalar(dtype);
  return lane_bytes == 4 ? Scalar::I32 : Scalar::I16;
}

Expr wrapped(DType dtype, const Expr& value) {
  if (!is_widening_of(value->type, register_scalar(dtype)) || !is_integer(dtype)) return value;
  if (is_unsigned(dtype)) return value & constant(value->type, highest_bits(dtype));
  const Expr spare_bits = constant(value->type, bit_width(value->type.scalar) - 8 * byte_size(dtype));
  return binary(Op::ShiftRight, binary(Op::ShiftLeft, value, spare_bits), spare_bits);
}

Expr lower_operator(CpuCode& unit, Code& code, const ir::Expr& expr, const std::vector<Expr>& args) {
  const Expr result = lower_unwrapped(unit, code, expr, args);
  return may_leave_its_range(expr) ? wrapped(expr.dtype(), result) : result;
}

}  // namespace ingot::lowering

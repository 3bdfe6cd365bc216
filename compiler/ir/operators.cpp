// The convenient ways to write an expression.
#include <cmath>

#include "compiler/ir/expr.h"
#include "compiler/ir/named_sizes.h"
#include "compiler/ir/program.h"
#include "compiler/ir/scalar.h"
#include "compiler/support/error.h"

namespace ingot::ir {

using enum ExprKind;

Expr from_bits(DType dtype, Bits bits) { return Expr::make(Constant, dtype, {}, wrap_bits(dtype, bits)); }
Expr integer(DType dtype, int64_t number) { return from_bits(dtype, bits_from_int(dtype, number)); }
Expr real(DType dtype, double number) { return from_bits(dtype, bits_from_double(dtype, number)); }
Expr boolean(bool truth) { return from_bits(DType::Bool, truth); }

Expr load(Value* tensor, Exprs indices) {
  INGOT_ASSERT(!tensor->is_list() && tensor->rank() == indices.size());
  bool is_fixed = true;
  for (size_t axis = 0; axis < indices.size(); ++axis) {
    indices[axis] = tensor->size(static_cast<int>(axis)).is_one() ? Expr(0) : to_size(indices[axis]);
    is_fixed &= indices[axis].is_constant();
  }
  const Exprs& known = tensor->known_elements;
  if (tensor->is_splat) return from_bits(tensor->dtype(), tensor->constant->bits_at(0));
  if (tensor->constant && tensor->constant->size() == 0) return zero(tensor->dtype());
  // One element that is no splat is meant to stay a load; see passes/tune/load_literals.h.
  if (tensor->constant && tensor->constant->size() == 1) is_fixed = false;
  if (is_fixed && (tensor->constant || !known.empty())) {
    const auto position = static_cast<uint64_t>(*flatten_index(indices, tensor->shape()).as_int());
    if (tensor->constant && position < tensor->constant->size()) {
      return from_bits(tensor->dtype(), tensor->constant->bits_at(static_cast<int64_t>(position)));
    }
    if (position < known.size() && known[position]) return known[position];
  }
  if (tensor->op && tensor->op->kind == OpKind::Compute && tensor->op->results.size() == 1) {
    const Expr& element = tensor->op->exprs[0];
    if (element.is_uniform() && element.weight() <= 4 && !is_named_size(tensor)) return element;
  }
  return Expr::make(Load, tensor->dtype(), std::move(indices), 0, tensor);
}

Expr select(const Expr& condition, const Expr& if_true, const Expr& if_false) {
  return apply(Select, {condition, if_true, if_false});
}

Expr when(const Expr& condition, const Expr& if_true, const Expr& if_false) {
  return apply(When, {condition, if_true, if_false});
}

namespace {

Expr position(ExprKind kind, int axis, const Expr& extent) {
  if (axis >= 32) throw UserError("a tensor has more than 32 axes, which is Ingot's limit");
  return extent.is_one() ? Expr(0) : Expr::make(kind, DType::I64, {to_size(extent)}, axis);
}

Exprs positions(ExprKind kind, const Exprs& extents) {
  Exprs result;
  for (const Expr& extent : extents) result.push_back(position(kind, static_cast<int>(result.size()), extent));
  return result;
}

}  // namespace

Expr index(int axis, const Expr& extent) { return position(Index, axis, extent); }
Exprs indices(const Exprs& extents) { return positions(Index, extents); }
Exprs inner_indices(const Exprs& extents) { return positions(Inner, extents); }

Expr reduce(Reducer reducer, const Exprs& inner, const Expr& term) {
  const DType dtype = term.dtype();
  INGOT_ASSERT(!term.has_reduce());
  if (is_half(dtype)) return cast(dtype, reduce(reducer, inner, cast(DType::F32, term)));
  if (dtype == DType::C64) {
    INGOT_ASSERT(reducer == Reducer::Sum);
    return apply(Complex, {reduce(reducer, inner, unary(Real, term)), reduce(reducer, inner, unary(Imag, term))});
  }
  Expr identity = reducer_identity(reducer, dtype);
  if (term == identity) return identity;
  Exprs args = {term};
  for (const Expr& axis : inner) {
    if (axis.is_constant()) continue;
    INGOT_ASSERT(axis.is(Inner));
    if (axis.arg(0).range().high <= 0) return identity;
    args.push_back(axis);
  }
  return args.size() == 1 ? term : Expr::make(Reduce, dtype, args, static_cast<Bits>(reducer));
}

Expr reducer_identity(Reducer reducer, DType dtype) {
  switch (reducer) {
    case Reducer::Sum: return zero(dtype);
    case Reducer::Product: return one(dtype);
    case Reducer::Min: return is_float(dtype) ? real(dtype, INFINITY) : from_bits(dtype, highest_bits(dtype));
    default: return is_float(dtype) ? real(dtype, -INFINITY) : from_bits(dtype, lowest_bits(dtype));
  }
}

Expr combine(Reducer reducer, const Expr& a, const Expr& b) {
  return apply(reducer_operator(reducer, a.dtype()), {a, b});
}

Expr Operand::beside(const Operand& other) const {
  return is_literal_ && !other.is_literal_ ? cast(other.expr_.dtype(), expr_) : expr_;
}

Expr binary(ExprKind kind, const Operand& a, const Operand& b) { return apply(kind, {a.beside(b), b.beside(a)}); }

Expr operator-(const Expr& x) { return unary(Neg, x); }
Expr operator+(const Operand& a, const Operand& b) { return binary(Add, a, b); }
Expr operator-(const Operand& a, const Operand& b) { return binary(Sub, a, b); }
Expr operator*(const Operand& a, const Operand& b) { return binary(Mul, a, b); }
Expr operator/(const Operand& a, const Operand& b) {
  return binary(is_integer(a.beside(b).dtype()) ? FloorDiv : Div, a, b);
}
Expr operator%(const Operand& a, const Operand& b) { return binary(FloorMod, a, b); }
Expr operator&(const Operand& a, const Operand& b) { return binary(And, a, b); }
Expr operator|(const Operand& a, const Operand& b) { return binary(Or, a, b); }
Expr operator^(const Operand& a, const Operand& b) { return binary(Xor, a, b); }
Expr operator~(const Expr& x) { return unary(Not, x); }
Expr operator<<(const Operand& a, const Operand& b) { return binary(ShiftLeft, a, b); }
Expr operator>>(const Operand& a, const Operand& b) { return binary(ShiftRight, a, b); }
Expr mul_high(const Operand& a, const Operand& b) { return binary(MulHigh, a, b); }
Expr round_shift(const Operand& a, const Operand& count) { return binary(RoundShift, a, count); }

Expr equal(const Operand& a, const Operand& b) { return binary(Equal, a, b); }
Expr not_equal(const Operand& a, const Operand& b) { return binary(NotEqual, a, b); }
Expr less(const Operand& a, const Operand& b) { return binary(Less, a, b); }
Expr less_equal(const Operand& a, const Operand& b) { return binary(LessEqual, a, b); }
Expr minimum(const Operand& a, const Operand& b) { return binary(Min, a, b); }
Expr maximum(const Operand& a, const Operand& b) { return binary(Max, a, b); }
Expr clamp(const Expr& x, const Operand& low, const Operand& high) { return minimum(maximum(x, low), high); }

Expr in_range(const Expr& position, const Expr& extent) {
  const bool alike = position.dtype() == extent.dtype();
  const Expr at = alike ? position : to_size(position);
  return less_equal(0, at) & less(at, alike ? extent : to_size(extent));
}

Expr ceil_div(const Expr& a, const Expr& b) { return (a + b - 1) / b; }

Expr product(const Exprs& factors) {
  Expr result = factors.empty() ? Expr(1) : one(factors[0].dtype());
  for (const Expr& factor : factors) result = result * factor;
  return result;
}

Expr flatten_index(const Exprs& indices, const Exprs& shape) {
  Expr position = 0;
  for (size_t axis = 0; axis < indices.size(); ++axis) position = position * shape[axis] + to_size(indices[axis]);
  return position;
}

Exprs unflatten_index(const Expr& position, const Exprs& shape) {
  Exprs result(shape.size());
  Expr rest = position;
  for (size_t axis = shape.size(); axis-- > 0;) {
    result[axis] = axis == 0 ? rest : rest % shape[axis];
    rest = rest / shape[axis];
  }
  return result;
}

}  // namespace ingot::ir

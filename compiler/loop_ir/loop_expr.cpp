#include "compiler/loop_ir/loop_expr.h"

#include "compiler/loop_ir/types.h"
#include "compiler/support/error.h"

namespace ingot::loop {
namespace {

constexpr DType kDTypes[] = {DType::U64, DType::Bool, DType::I8,  DType::I16, DType::I32, DType::I64,
                             DType::U8,  DType::U16,  DType::U32, DType::U64, DType::F32, DType::F64};

Expr named(Op op, Type type, std::string name, std::vector<Expr> args = {}) {
  return std::make_shared<const Node>(Node{op, type, std::move(args), 0, std::move(name)});
}

bool is_zero_index(const Expr& x) { return x->op == Op::Constant && x->type == kI64 && x->bits == 0; }

}  // namespace

Scalar register_scalar(DType dtype) {
  if (is_half(dtype)) return Scalar::U16;
  for (int scalar = 1; scalar <= static_cast<int>(Scalar::F64); ++scalar) {
    if (kDTypes[scalar] == dtype) return static_cast<Scalar>(scalar);
  }
  return Scalar::U64;
}

Scalar memory_scalar(DType dtype) { return dtype == DType::Bool ? Scalar::U8 : register_scalar(dtype); }

Expr node(Op op, Type type, std::vector<Expr> args, uint64_t bits) {
  return std::make_shared<const Node>(Node{op, type, std::move(args), bits, {}});
}

Expr constant(Type type, uint64_t bits) { return node(Op::Constant, type, {}, bits); }

Expr number(const Expr& like, double value) {
  return constant(like->type, bits_from_double(kDTypes[static_cast<int>(like->type.scalar)], value));
}

Expr named_constant(std::string name, Type type, int64_t value) {
  return std::make_shared<const Node>(Node{Op::Constant, type, {}, static_cast<uint64_t>(value), std::move(name)});
}

Expr weights_at(int64_t offset, Scalar element, std::string name) {
  return std::make_shared<const Node>(
      Node{Op::Weights, pointer_to(element, true), {}, static_cast<uint64_t>(offset), std::move(name)});
}

Expr variable(std::string name, Type type) { return named(Op::Variable, type, std::move(name)); }
Expr text(std::string bytes) { return named(Op::Text, pointer_to(Scalar::U8, true), std::move(bytes)); }
Expr address_of(std::string function) { return named(Op::Address, kVoidPointer, std::move(function)); }

Expr call(std::string function, Type result, std::vector<Expr> args) {
  return named(Op::Call, result, std::move(function), std::move(args));
}

Expr unary(Op op, const Expr& x) { return node(op, x->type, {x}); }

Expr binary(Op op, const Expr& a, const Expr& b) {
  INGOT_ASSERT(a->type == b->type);
  if (op == Op::Add && is_zero_index(a)) return b;
  if (op == Op::Add && is_zero_index(b)) return a;
  const bool compares = op >= Op::Equal && op <= Op::LessEqual;
  return node(op, compares ? with_scalar(a->type, Scalar::Bool) : a->type, {a, b});
}

Expr mul_add(const Expr& a, const Expr& b, const Expr& c) { return node(Op::MulAdd, a->type, {a, b, c}); }

Expr dot(DotFormat format, const Expr& total, const Expr& a, const Expr& b) {
  return node(Op::Dot, total->type, {total, a, b}, static_cast<uint64_t>(format));
}

Expr select(const Expr& condition, const Expr& if_true, const Expr& if_false) {
  INGOT_ASSERT(if_true->type == if_false->type);
  return node(Op::Select, if_true->type, {condition, if_true, if_false});
}

Expr convert(Scalar scalar, const Expr& x) {
  if (x->type.scalar == scalar) return x;
  return scalar == Scalar::Bool ? not_equal(x, constant(x->type, 0))
                                : node(Op::Convert, with_scalar(x->type, scalar), {x});
}

Expr bitcast(Type type, const Expr& x) {
  if (x->type == type) return x;
  return x->op == Op::Bitcast && type.is_pointer && x->type.is_pointer ? bitcast(type, x->args[0])
                                                                       : node(Op::Bitcast, type, {x});
}

Expr splat(const Expr& x, int lanes) {
  if (x->type.lanes == lanes) return x;
  const Type type{x->type.scalar, lanes};
  if (type.scalar == Scalar::Bool) return convert(Scalar::Bool, splat(convert(Scalar::I32, x), lanes));
  return x->op == Op::Constant ? constant(type, x->bits) : node(Op::Splat, type, {x});
}

Expr offset(const Expr& pointer, const Expr& elements) {
  return is_zero_index(elements) ? pointer : node(Op::Offset, pointer->type, {pointer, elements});
}

bool is_widening_of(Type vector, Scalar narrow) {
  return vector.lanes > 1 && (vector.scalar == Scalar::I16 || vector.scalar == Scalar::I32) && is_integer(narrow) &&
         bit_width(narrow) < bit_width(vector.scalar);
}

Expr load(const Expr& pointer, const Expr& index, int lanes, const Expr& count) {
  std::vector<Expr> args = {pointer, index};
  if (count) args.push_back(count);
  return node(Op::Load, {pointer->type.scalar, lanes}, std::move(args));
}

}  // namespace ingot::loop

// Short ways to write loop IR expressions.
#pragma once

#include <string>
#include <vector>

#include "compiler/loop_ir/loop_ir.h"
#include "compiler/support/dtype.h"

namespace ingot::loop {

constexpr Type kBool{Scalar::Bool};
constexpr Type kI32{Scalar::I32};
constexpr Type kI64{Scalar::I64};
constexpr Type kU64{Scalar::U64};
constexpr Type kVoidPointer{Scalar::Void, 1, true};

// What holds an element in a register, and in memory. Halves, complex numbers and strings are their bits.
Scalar register_scalar(DType dtype);
Scalar memory_scalar(DType dtype);
inline Type pointer_to(Scalar scalar, bool is_const = false) { return {scalar, 1, true, is_const}; }
inline Type with_scalar(Type type, Scalar scalar) { return {scalar, type.lanes}; }

Expr node(Op op, Type type, std::vector<Expr> args, uint64_t bits = 0);
Expr constant(Type type, uint64_t bits);
inline Expr i64(int64_t number) { return constant(kI64, static_cast<uint64_t>(number)); }
// A number of the same type and lanes as `like`.
Expr number(const Expr& like, double value);
Expr named_constant(std::string name, Type type, int64_t value);
Expr weights_at(int64_t offset, Scalar element, std::string name);
Expr variable(std::string name, Type type);
Expr text(std::string bytes);
Expr address_of(std::string function);
Expr call(std::string function, Type result, std::vector<Expr> args);

Expr unary(Op op, const Expr& x);
Expr binary(Op op, const Expr& a, const Expr& b);
Expr mul_add(const Expr& a, const Expr& b, const Expr& c);
Expr dot(DotFormat format, const Expr& total, const Expr& a, const Expr& b);
Expr select(const Expr& condition, const Expr& if_true, const Expr& if_false);
Expr convert(Scalar scalar, const Expr& x);
Expr bitcast(Type type, const Expr& x);
Expr splat(const Expr& x, int lanes);
Expr offset(const Expr& pointer, const Expr& elements);
// Whether a load or a store can convert between this vector and elements of type `narrow`.
bool is_widening_of(Type vector, Scalar narrow);
// `count` is null for a whole vector.
Expr load(const Expr& pointer, const Expr& index, int lanes = 1, const Expr& count = nullptr);

inline Expr operator+(const Expr& a, const Expr& b) { return binary(Op::Add, a, b); }
inline Expr operator-(const Expr& a, const Expr& b) { return binary(Op::Sub, a, b); }
inline Expr operator*(const Expr& a, const Expr& b) { return binary(Op::Mul, a, b); }
inline Expr operator/(const Expr& a, const Expr& b) { return binary(Op::Div, a, b); }
inline Expr operator&(const Expr& a, const Expr& b) { return binary(Op::And, a, b); }
inline Expr operator|(const Expr& a, const Expr& b) { return binary(Op::Or, a, b); }
inline Expr less(const Expr& a, const Expr& b) { return binary(Op::Less, a, b); }
inline Expr equal(const Expr& a, const Expr& b) { return binary(Op::Equal, a, b); }
inline Expr not_equal(const Expr& a, const Expr& b) { return binary(Op::NotEqual, a, b); }

}  // namespace ingot::loop

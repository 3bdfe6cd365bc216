// Scalar expressions: the sizes of tensors, and the formula for each of their elements.
//
// Expressions are immutable and interned, so `==` compares structure in constant time. The functions that make them
// also simplify: they fold constants, and keep i64 arithmetic as a canonical polynomial. No operation traps, and
// integers wrap. Operands must have one type; a C++ number beside an Expr takes that Expr's type.
// The table of interned nodes has no lock: use expressions on one thread.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "compiler/support/dtype.h"

namespace ingot::ir {

struct Value;
class Expr;
using Exprs = std::vector<Expr>;

// clang-format off
enum class ExprKind : uint8_t {
  Constant,
  Index,     // position on axis `number` of the op's domain; args: the axis's extent
  Inner,     // position on axis `number` of the enclosing Reduce; args: the axis's extent
  Size,      // size `number` of `value`, known only once that value exists
  Load,      // an element of `value`; args: one i64 index an axis
  Reduce,    // `number` is the Reducer; args: the term, then the Inner of each axis
  When,      // like Select, but evaluates only the side that it takes
  Select,
  Broadcast, // the size that all args broadcast to: the first that is not 1
  Cast, Bitcast, Complex, Real, Imag,
  Neg, Abs, Not, PopCount, Floor, Ceil, Round, Sqrt,
  Exp, Expm1, Log, Log1p, Tanh, Sigmoid, Erf, Erfc, Lgamma,
  Sin, Cos, Tan, Asin, Acos, Atan, Sinh, Cosh, Asinh, Acosh, Atanh,
  Add, Mul,  // two args, or any number for i64
  Sub, Div, Rem, FloorDiv, FloorMod, Min, Max, Pow, Atan2, And, Or, Xor, ShiftLeft, ShiftRight,
  MulHigh, RoundShift,
  Equal, NotEqual, Less, LessEqual,
};
// clang-format on

// Costs many arithmetic operations.
constexpr bool is_math_function(ExprKind kind) { return kind >= ExprKind::Exp && kind <= ExprKind::Atanh; }

// On bool, Min is "all" and Max is "any". Float Min and Max start from infinity and keep NaN.
enum class Reducer : uint8_t { Sum, Product, Min, Max };

// The values that an integer can take. The limits of int64_t mean "unbounded".
struct Range {
  int64_t low = INT64_MIN;
  int64_t high = INT64_MAX;
};

struct ExprNode;

class Expr {
 public:
  Expr() = default;
  // An i64 constant.
  template <std::integral T>
  Expr(T number) : Expr(from_int(static_cast<int64_t>(number))) {}
  Expr(bool) = delete;
  Expr(const Expr& other);
  Expr(Expr&& other) noexcept : node_(other.node_) { other.node_ = nullptr; }
  Expr& operator=(Expr other) noexcept;
  ~Expr();

  explicit operator bool() const { return node_ != nullptr; }
  // Structural identity. The run-time comparison is equal().
  bool operator==(const Expr& other) const { return node_ == other.node_; }

  ExprKind kind() const;
  DType dtype() const;
  const Exprs& args() const;
  const Expr& arg(int index) const { return args()[index]; }
  Value* value() const;
  Bits bits() const;
  int number() const { return static_cast<int>(bits()); }
  // Unique, and rising in order of creation.
  uint64_t id() const;
  Range range() const;

  bool is(ExprKind wanted) const { return kind() == wanted; }
  bool is_constant() const { return is(ExprKind::Constant); }
  // The value of an integer or bool constant.
  std::optional<int64_t> as_int() const;
  // Whether it is that constant: the first two for integers, the others for conditions.
  bool is_zero() const { return as_int() == 0; }
  bool is_one() const { return as_int() == 1; }
  bool is_false() const { return is_zero(); }
  bool is_true() const { return is_one(); }

  // Bit n is set if Index n, or Inner n outside a Reduce of its own, occurs.
  uint32_t index_mask() const;
  uint32_t inner_mask() const;
  bool has_reduce() const;
  bool has_load() const;
  // Made of constants, sizes and rank-0 values alone. Only such an expression may be a size in a type.
  bool is_uniform() const;
  // The number of nodes when written as a tree, saturated.
  int weight() const;

  // Interns a node as it is, without simplifying.
  static Expr make(ExprKind kind, DType dtype, Exprs args, Bits bits = 0, Value* value = nullptr);

 private:
  static Expr from_int(int64_t number);
  ExprNode* node_ = nullptr;
};

struct ExprHash {
  size_t operator()(const Expr& expr) const { return expr ? expr.id() : 0; }
};

Expr from_bits(DType dtype, Bits bits);
Expr integer(DType dtype, int64_t number);
Expr real(DType dtype, double number);
Expr boolean(bool truth);
inline Expr zero(DType dtype) { return from_bits(dtype, 0); }
inline Expr one(DType dtype) { return integer(dtype, 1); }

// Any operator from Select on, but for the casts. f16 and bf16 compute in f32 and round back. c64 has Neg, Add, Sub,
// Mul, Div, Equal and NotEqual. Strings can only be loaded and selected.
Expr apply(ExprKind kind, Exprs args);
inline Expr unary(ExprKind kind, const Expr& x) { return apply(kind, {x}); }

// A float becomes an integer by truncation, saturated, with NaN as 0. To bool is `!= 0`. c64 gives its real part.
Expr cast(DType dtype, const Expr& x);
// Between types of one width.
Expr bitcast(DType dtype, const Expr& x);
// An integer as i64, for use as a size or an index. Unlike cast(), it assumes that narrower arithmetic did not wrap,
// which lets i32 shape computations cancel.
Expr to_size(const Expr& x);

// The element at `indices` (integers of any type), which must be in range whenever it is evaluated.
// Looks through constants and through small tensors of sizes.
Expr load(Value* tensor, Exprs indices = {});

Expr select(const Expr& condition, const Expr& if_true, const Expr& if_false);
// Use this, not select(), where a side loads out of range when it is not taken.
Expr when(const Expr& condition, const Expr& if_true, const Expr& if_false);

Expr index(int axis, const Expr& extent);
Exprs indices(const Exprs& extents);
Exprs inner_indices(const Exprs& extents);
// Combines `term` over all positions of `inner`, which come from inner_indices(). A term holds no Reduce.
Expr reduce(Reducer reducer, const Exprs& inner, const Expr& term);
Expr reducer_identity(Reducer reducer, DType dtype);
Expr combine(Reducer reducer, const Expr& a, const Expr& b);

// An operand that is an Expr, or a C++ number that takes the other operand's type.
class Operand {
 public:
  Operand(const Expr& expr) : expr_(expr) {}
  template <std::integral T>
  Operand(T number) : expr_(static_cast<int64_t>(number)), is_literal_(true) {}
  Operand(double number) : expr_(real(DType::F64, number)), is_literal_(true) {}
  Expr beside(const Operand& other) const;

 private:
  Expr expr_;
  bool is_literal_ = false;
};

Expr binary(ExprKind kind, const Operand& a, const Operand& b);

Expr operator-(const Expr& x);
Expr operator+(const Operand& a, const Operand& b);
Expr operator-(const Operand& a, const Operand& b);
Expr operator*(const Operand& a, const Operand& b);
// Integer `/` and `%` round down, as in Python. ExprKind::Div and Rem truncate, as in C. An integer divisor of 0
// gives 0. On floats `/` is real division, and `%` takes the divisor's sign.
Expr operator/(const Operand& a, const Operand& b);
Expr operator%(const Operand& a, const Operand& b);
// Logical on bool, bitwise on integers. Both sides are evaluated.
Expr operator&(const Operand& a, const Operand& b);
Expr operator|(const Operand& a, const Operand& b);
Expr operator^(const Operand& a, const Operand& b);
Expr operator~(const Expr& x);
// The count is taken modulo the width.
Expr operator<<(const Operand& a, const Operand& b);
Expr operator>>(const Operand& a, const Operand& b);
// Fixed-point arithmetic, on i32 alone. The product of two fractions with 31 bits: (i64(a) * b + 2^30) >> 31.
Expr mul_high(const Operand& a, const Operand& b);
// a / 2^count, with halves rounded away from zero. The count is taken modulo 32.
Expr round_shift(const Operand& a, const Operand& count);

Expr equal(const Operand& a, const Operand& b);
Expr not_equal(const Operand& a, const Operand& b);
Expr less(const Operand& a, const Operand& b);
Expr less_equal(const Operand& a, const Operand& b);
inline Expr greater(const Operand& a, const Operand& b) { return less(b, a); }
inline Expr greater_equal(const Operand& a, const Operand& b) { return less_equal(b, a); }
// NaN in either operand gives NaN.
Expr minimum(const Operand& a, const Operand& b);
Expr maximum(const Operand& a, const Operand& b);
Expr clamp(const Expr& x, const Operand& low, const Operand& high);
// 0 <= position < extent
Expr in_range(const Expr& position, const Expr& extent);
Expr ceil_div(const Expr& a, const Expr& b);
Expr product(const Exprs& factors);

// Row-major conversions between indices and one flat position.
Expr flatten_index(const Exprs& indices, const Exprs& shape);
Exprs unflatten_index(const Expr& position, const Exprs& shape);

std::string to_string(const Expr& expr);
// For messages: "[2,?,3]".
std::string describe_shape(const Exprs& shape);

}  // namespace ingot::ir

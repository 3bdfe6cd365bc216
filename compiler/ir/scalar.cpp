#include "compiler/ir/scalar.h"

#include <bit>
#include <cmath>
#include <iterator>

#include "compiler/support/error.h"

namespace ingot::ir {
namespace {

template <typename T>
T float_arithmetic(ExprKind kind, T a, T b) {
  switch (kind) {
    case ExprKind::Neg: return -a;
    case ExprKind::Abs: return std::abs(a);
    case ExprKind::Floor: return std::floor(a);
    case ExprKind::Ceil: return std::ceil(a);
    case ExprKind::Round: return std::nearbyint(a);
    case ExprKind::Sqrt: return std::sqrt(a);
    case ExprKind::Exp: return std::exp(a);
    case ExprKind::Expm1: return std::expm1(a);
    case ExprKind::Log: return std::log(a);
    case ExprKind::Log1p: return std::log1p(a);
    case ExprKind::Tanh: return std::tanh(a);
    case ExprKind::Sigmoid: return a < 0 ? std::exp(a) / (1 + std::exp(a)) : 1 / (1 + std::exp(-a));
    case ExprKind::Erf: return std::erf(a);
    case ExprKind::Erfc: return std::erfc(a);
    case ExprKind::Lgamma: return std::lgamma(a);
    case ExprKind::Sin: return std::sin(a);
    case ExprKind::Cos: return std::cos(a);
    case ExprKind::Tan: return std::tan(a);
    case ExprKind::Asin: return std::asin(a);
    case ExprKind::Acos: return std::acos(a);
    case ExprKind::Atan: return std::atan(a);
    case ExprKind::Sinh: return std::sinh(a);
    case ExprKind::Cosh: return std::cosh(a);
    case ExprKind::Asinh: return std::asinh(a);
    case ExprKind::Acosh: return std::acosh(a);
    case ExprKind::Atanh: return std::atanh(a);
    case ExprKind::Add: return a + b;
    case ExprKind::Sub: return a - b;
    case ExprKind::Mul: return a * b;
    case ExprKind::Div: return a / b;
    case ExprKind::Rem: return std::fmod(a, b);
    case ExprKind::Min: return a < b || std::isnan(a) ? a : b;
    case ExprKind::Max: return a > b || std::isnan(a) ? a : b;
    case ExprKind::Pow: return std::pow(a, b);
    case ExprKind::Atan2: return std::atan2(a, b);
    default: INGOT_UNREACHABLE("not a float operator");
  }
}

template <typename T>
bool compare(ExprKind kind, T a, T b) {
  switch (kind) {
    case ExprKind::Equal: return a == b;
    case ExprKind::NotEqual: return a != b;
    case ExprKind::Less: return a < b;
    default: return a <= b;
  }
}

template <typename T, typename Word>
Bits float_operator(ExprKind kind, Bits a, Bits b) {
  const auto x = std::bit_cast<T>(static_cast<Word>(a));
  const auto y = std::bit_cast<T>(static_cast<Word>(b));
  return is_comparison(kind) ? compare(kind, x, y) : std::bit_cast<Word>(float_arithmetic(kind, x, y));
}

uint64_t divide(ExprKind kind, bool has_sign, uint64_t a, uint64_t b) {
  const bool wants_quotient = kind == ExprKind::Div || kind == ExprKind::FloorDiv;
  if (b == 0) return 0;
  if (!has_sign) return wants_quotient ? a / b : a % b;
  const auto x = static_cast<int64_t>(a);
  const auto y = static_cast<int64_t>(b);
  if (y == -1) return wants_quotient ? 0 - a : 0;
  const bool adjust = (kind == ExprKind::FloorDiv || kind == ExprKind::FloorMod) && x % y != 0 && (x < 0) != (y < 0);
  return wants_quotient ? x / y - adjust : x % y + (adjust ? y : 0);
}

uint64_t power(uint64_t base, uint64_t exponent) {
  uint64_t result = 1;
  for (; exponent != 0; exponent >>= 1, base *= base) {
    if (exponent & 1) result *= base;
  }
  return result;
}

int64_t shift_rounding(int64_t x, uint64_t count) {
  return count == 0 ? x : (x + (int64_t{1} << (count - 1)) - (x < 0)) >> count;
}

uint64_t integer_operator(ExprKind kind, DType dtype, uint64_t a, uint64_t b) {
  const bool has_sign = is_signed(dtype);
  const auto x = static_cast<int64_t>(a);
  const auto y = static_cast<int64_t>(b);
  if (is_comparison(kind)) return has_sign ? compare(kind, x, y) : compare(kind, a, b);
  const int width = 8 * byte_size(dtype);
  switch (kind) {
    case ExprKind::Neg: return 0 - a;
    case ExprKind::Abs: return has_sign && x < 0 ? 0 - a : a;
    case ExprKind::Not: return dtype == DType::Bool ? a == 0 : ~a;
    case ExprKind::PopCount: return std::popcount(a << (64 - width));
    case ExprKind::Add: return a + b;
    case ExprKind::Sub: return a - b;
    case ExprKind::Mul: return a * b;
    case ExprKind::Div:
    case ExprKind::Rem:
    case ExprKind::FloorDiv:
    case ExprKind::FloorMod: return divide(kind, has_sign, a, b);
    case ExprKind::Min: return (has_sign ? x < y : a < b) ? a : b;
    case ExprKind::Max: return (has_sign ? x > y : a > b) ? a : b;
    case ExprKind::Pow: return power(a, b);
    case ExprKind::And: return a & b;
    case ExprKind::Or: return a | b;
    case ExprKind::Xor: return a ^ b;
    case ExprKind::ShiftLeft: return a << (b % width);
    case ExprKind::ShiftRight: return has_sign ? x >> (b % width) : a >> (b % width);
    case ExprKind::MulHigh: return (x * y + (int64_t{1} << 30)) >> 31;
    case ExprKind::RoundShift: return shift_rounding(x, b % width);
    default: INGOT_UNREACHABLE("not an integer operator");
  }
}

// clang-format off
constexpr std::string_view kKindNames[] = {
    "constant", "index", "inner", "size", "load", "reduce", "when", "select", "broadcast",
    "cast", "bitcast", "complex", "real", "imag",
    "neg", "abs", "not", "popcount", "floor", "ceil", "round", "sqrt",
    "exp", "expm1", "log", "log1p", "tanh", "sigmoid", "erf", "erfc", "lgamma",
    "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "asinh", "acosh", "atanh",
    "add", "mul", "sub", "div", "rem", "floor_div", "floor_mod", "min", "max", "pow", "atan2", "and", "or", "xor",
    "shift_left", "shift_right", "mul_high", "round_shift", "equal", "not_equal", "less", "less_equal"};
// clang-format on
static_assert(std::size(kKindNames) == static_cast<size_t>(ExprKind::LessEqual) + 1);

}  // namespace

Bits evaluate_operator(ExprKind kind, DType dtype, Bits a, Bits b) {
  switch (dtype) {
    case DType::F32: return kind == ExprKind::Complex ? a | b << 32 : float_operator<float, uint32_t>(kind, a, b);
    case DType::F64: return float_operator<double, uint64_t>(kind, a, b);
    case DType::C64: return kind == ExprKind::Real ? a & 0xffffffff : a >> 32;
    default: return wrap_bits(dtype, integer_operator(kind, dtype, a, b));
  }
}

Bits evaluate_cast(DType to, DType from, Bits bits) {
  if (is_float(from)) return bits_from_double(to, bits_to_double(from, bits));
  if (from == DType::U64 && to == DType::F32) return std::bit_cast<uint32_t>(static_cast<float>(bits));
  if (from == DType::U64 && is_float(to)) return bits_from_double(to, static_cast<double>(bits));
  return bits_from_int(to, static_cast<int64_t>(bits));
}

ExprKind reducer_operator(Reducer reducer, DType dtype) {
  switch (reducer) {
    case Reducer::Sum: return ExprKind::Add;
    case Reducer::Product: return ExprKind::Mul;
    case Reducer::Min: return dtype == DType::Bool ? ExprKind::And : ExprKind::Min;
    default: return dtype == DType::Bool ? ExprKind::Or : ExprKind::Max;
  }
}

std::string_view to_string(ExprKind kind) { return kKindNames[static_cast<int>(kind)]; }

std::string_view to_string(Reducer reducer) {
  constexpr std::string_view kNames[] = {"sum", "product", "least", "greatest"};
  return kNames[static_cast<int>(reducer)];
}

}  // namespace ingot::ir

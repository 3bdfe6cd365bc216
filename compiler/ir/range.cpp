#include "compiler/ir/range.h"

#include <algorithm>
#include <cmath>

#include "compiler/ir/walk.h"

namespace ingot::ir {
namespace {

// Products of sizes count elements of tensors that exist, so they stay below this.
constexpr int64_t kMaxCount = int64_t{1} << 56;

Range add(Range a, Range b) {
  Range sum;
  if (!is_bounded(a) || !is_bounded(b) || __builtin_add_overflow(a.low, b.low, &sum.low) ||
      __builtin_add_overflow(a.high, b.high, &sum.high)) {
    return {};
  }
  return sum;
}

Range negate(Range a) { return is_bounded(a) ? Range{-a.high, -a.low} : Range{}; }

Range multiply(Range a, Range b, bool counts_elements) {
  if (!is_bounded(a) || !is_bounded(b)) return {};
  Range product{INT64_MAX, INT64_MIN};
  for (const int64_t x : {a.low, a.high}) {
    for (const int64_t y : {b.low, b.high}) {
      int64_t corner = 0;
      if (__builtin_mul_overflow(x, y, &corner)) {
        if (!counts_elements) return {};
        corner = (x < 0) == (y < 0) ? kMaxCount : -kMaxCount;
      }
      if (counts_elements) corner = std::clamp(corner, -kMaxCount, kMaxCount);
      product = {std::min(product.low, corner), std::max(product.high, corner)};
    }
  }
  return product;
}

Range hull(Range a, Range b) { return {std::min(a.low, b.low), std::max(a.high, b.high)}; }

Range product_range(const Expr& expr) {
  const Expr& last = expr.args().back();
  const bool counts_elements =
      expr.dtype() == DType::I64 && !expr.has_load() && (!last.is_constant() || fits(last.range(), DType::I32));
  Range range{1, 1};
  for (const Expr& factor : expr.args()) range = multiply(range, factor.range(), counts_elements);
  return range;
}

Range quotient_range(Range x, Range divisor, bool rounds_down) {
  if (divisor.low < 0 || !is_bounded(x)) return {};
  if (divisor.low != divisor.high || divisor.low == 0) return hull(x, {0, 0});
  const auto divide = [&](int64_t n) { return n / divisor.low - (rounds_down && n % divisor.low < 0); };
  return {divide(x.low), divide(x.high)};
}

// The range in exact arithmetic, which the type may be too narrow for.
Range exact_range(const Expr& expr) {
  const Exprs& args = expr.args();
  const Range a = args.empty() ? Range{} : args[0].range();
  const Range b = args.size() < 2 ? Range{} : args[1].range();
  switch (expr.kind()) {
    case ExprKind::Constant: return {*expr.as_int(), *expr.as_int()};
    case ExprKind::Index:
    case ExprKind::Inner: return {0, std::clamp<int64_t>(a.high, 1, kMaxCount) - 1};
    case ExprKind::Size: {
      const Ints& bounds = expr.value()->size_bounds;
      return {0, expr.number() < bounds.size() ? bounds[expr.number()] : kMaxSize};
    }
    case ExprKind::Load: return expr.value()->range;
    case ExprKind::Reduce: {
      // What a sum of narrow integers can reach decides how cheaply it is scaled afterwards.
      if (expr.dtype() != DType::I32 || static_cast<Reducer>(expr.number()) != Reducer::Sum) return {};
      Range sum = hull(a, {0, 0});
      for (size_t i = 1; i < args.size(); ++i) {
        if (!args[i].arg(0).is_constant()) return {};
        sum = multiply(sum, args[i].arg(0).range(), false);
      }
      return sum;
    }
    case ExprKind::When:
    case ExprKind::Select: return hull(b, args[2].range());
    case ExprKind::Broadcast: {
      Range range = a;
      for (const Expr& size : args) range = hull(range, size.range());
      return range;
    }
    case ExprKind::Cast: return a;
    case ExprKind::Neg: return negate(a);
    case ExprKind::Abs: return is_bounded(a) ? Range{0, std::max(-a.low, a.high)} : Range{};
    case ExprKind::Add: {
      Range sum{0, 0};
      for (const Expr& term : args) sum = add(sum, term.range());
      return sum;
    }
    case ExprKind::Sub: return add(a, negate(b));
    case ExprKind::Mul: return product_range(expr);
    case ExprKind::Div: return quotient_range(a, b, false);
    case ExprKind::FloorDiv: return quotient_range(a, b, true);
    case ExprKind::FloorMod: return b.low >= 0 ? Range{0, std::max<int64_t>(b.high, 1) - 1} : Range{};
    case ExprKind::Min: return {std::min(a.low, b.low), std::min(a.high, b.high)};
    case ExprKind::Max: return {std::max(a.low, b.low), std::max(a.high, b.high)};
    case ExprKind::And: return b.low >= 0 ? Range{0, b.high} : Range{};
    case ExprKind::ShiftRight:
      if (a.low < 0 || b.low != b.high || b.low < 0 || b.low >= 8 * byte_size(expr.dtype())) return {};
      return {a.low >> b.low, a.high >> b.low};
    case ExprKind::ShiftLeft:
      if (b.low != b.high || b.low < 0 || b.low >= std::min(8 * byte_size(expr.dtype()), 32)) return {};
      return multiply(a, {int64_t{1} << b.low, int64_t{1} << b.low}, false);
    case ExprKind::MulHigh: {
      const Range product = multiply(a, b, false);
      return {product.low >> 31, (product.high >> 31) + 1};
    }
    case ExprKind::RoundShift:
      if (b.low != b.high || b.low < 0 || b.low >= 32) return hull(a, {0, 0});
      return {a.low >> b.low, (a.high >> b.low) + 1};
    default: return {};
  }
}

}  // namespace

Range type_range(DType dtype) {
  if (dtype == DType::U64 || !(is_integer(dtype) || dtype == DType::Bool)) return {};
  return {static_cast<int64_t>(lowest_bits(dtype)), static_cast<int64_t>(highest_bits(dtype))};
}

bool fits(Range range, DType dtype) {
  if (dtype == DType::U64) return range.low >= 0;
  return range.low >= type_range(dtype).low && range.high <= type_range(dtype).high;
}

Range compute_range(const Expr& expr) {
  const DType dtype = expr.dtype();
  if (dtype == DType::Bool && expr.is_constant()) return exact_range(expr);
  if (!is_integer(dtype) || dtype == DType::U64) return type_range(dtype);
  const Range range = exact_range(expr);
  return fits(range, dtype) ? range : type_range(dtype);
}

std::optional<FloatRange> float_range(const Expr& expr, int depth) {
  const DType dtype = expr.dtype();
  if (depth == 0 || (dtype != DType::F32 && dtype != DType::F64)) return std::nullopt;
  // Rounding is monotonic, so rounding the ends bounds the rounded values.
  const auto rounded = [&](double low, double high) -> std::optional<FloatRange> {
    const FloatRange range{bits_to_double(dtype, bits_from_double(dtype, low)),
                           bits_to_double(dtype, bits_from_double(dtype, high))};
    return std::isfinite(range.low) && std::isfinite(range.high) ? std::optional(range) : std::nullopt;
  };
  if (expr.is_constant()) return rounded(bits_to_double(dtype, expr.bits()), bits_to_double(dtype, expr.bits()));
  if (expr.is(ExprKind::Load) && is_made_by(expr.value(), OpKind::Compute)) {
    return float_range(formula_of(expr.value()), depth - 1);
  }
  if (expr.is(ExprKind::Cast)) {
    const Range range = expr.arg(0).range();
    if (!fits(range, DType::I32)) return std::nullopt;
    return rounded(static_cast<double>(range.low), static_cast<double>(range.high));
  }
  if (!expr.is(ExprKind::Add) && !expr.is(ExprKind::Sub) && !expr.is(ExprKind::Mul)) return std::nullopt;
  const auto a = float_range(expr.arg(0), depth - 1);
  const auto b = a ? float_range(expr.arg(1), depth - 1) : std::nullopt;
  if (!a || !b) return std::nullopt;
  if (expr.is(ExprKind::Add)) return rounded(a->low + b->low, a->high + b->high);
  if (expr.is(ExprKind::Sub)) return rounded(a->low - b->high, a->high - b->low);
  const auto [low, high] = std::minmax({a->low * b->low, a->low * b->high, a->high * b->low, a->high * b->high});
  return rounded(low, high);
}

}  // namespace ingot::ir

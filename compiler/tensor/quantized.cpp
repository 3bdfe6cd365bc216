#include "compiler/tensor/quantized.h"

#include <algorithm>
#include <cmath>

#include "compiler/ir/range.h"
#include "compiler/tensor/elementwise.h"

namespace ingot::tensor {

using namespace ir;

namespace {

constexpr int64_t kOne = int64_t{1} << 31;
constexpr int kMaxExponent = 30;

int64_t short_fraction(Multiplier multiplier) {
  return std::min<int64_t>((int64_t{multiplier.fraction} + (1 << 15)) >> 16, INT16_MAX);
}

}  // namespace

Multiplier to_multiplier(double real) {
  if (!(std::abs(real) < std::ldexp(1, kMaxExponent))) return {INT32_MAX, kMaxExponent};
  int exponent = 0;
  int64_t fraction = std::llround(std::frexp(real, &exponent) * kOne);
  if (fraction == kOne) {
    fraction /= 2;
    ++exponent;
  }
  return exponent < -31 ? Multiplier() : Multiplier{static_cast<int32_t>(fraction), exponent};
}

Expr rescale(const Expr& x, const Expr& fraction, const Expr& exponent) {
  return round_shift(mul_high(x << maximum(exponent, 0), fraction), maximum(-exponent, 0));
}

Expr rescale(Builder& b, const Expr& x, const std::vector<Multiplier>& multipliers, const Expr& channel) {
  if (multipliers.size() == 1) return rescale(x, multipliers[0]);
  // A load from a constant whose elements are all equal becomes that number.
  const auto by_channel = [&](FunctionRef<int64_t(Multiplier)> part) {
    Ints parts;
    for (const Multiplier& each : multipliers) parts.push_back(part(each));
    return cast(x.dtype(), load(b.constant(Array::from_ints(DType::I32, {std::ssize(parts)}, parts)), {channel}));
  };
  if (x.dtype() == DType::I64) {
    const Expr count = by_channel([](Multiplier m) { return std::max(14 - m.exponent, 0); });
    return cast(DType::I32, (((x * by_channel(short_fraction)) >> count) + 1) >> 1);
  }
  const Expr left = by_channel([](Multiplier m) { return std::max(m.exponent, 0); });
  const Expr right = by_channel([](Multiplier m) { return std::max(-m.exponent, 0); });
  return round_shift(mul_high(x << left, by_channel([](Multiplier m) { return m.fraction; })), right);
}

Expr rescale(const Expr& x, Multiplier multiplier) {
  if (x.dtype() == DType::I64) {
    const int count = std::max(15 - multiplier.exponent, 1);
    return cast(DType::I32, (x * short_fraction(multiplier) + (int64_t{1} << (count - 1))) >> count);
  }
  if (multiplier.fraction == kOne / 2) {
    // A power of two needs no multiplication if no bit is lost: the number is shifted left, or has been.
    const int64_t shifted = x.is(ExprKind::ShiftLeft) ? x.arg(1).as_int().value_or(0) : 0;
    const int64_t count = shifted + multiplier.exponent - 1;
    if (count >= 0) return (shifted > 0 ? x.arg(0) : x) << count;
  }
  return rescale(x, integer(DType::I32, multiplier.fraction), integer(DType::I32, multiplier.exponent));
}

Expr centred(const Expr& x, int32_t zero_point) { return cast(DType::I32, x) - zero_point; }

Expr saturate(DType limits, const Expr& x) {
  return fits(x.range(), limits) ? x : clamp(x, type_range(limits).low, type_range(limits).high);
}

Value* map_by_table(Builder& b, Value* tensor, FunctionRef<Expr(const Expr&)> formula) {
  const DType dtype = tensor->dtype();
  if (dtype != DType::I8 && dtype != DType::U8) return map_elements(b, tensor, formula);
  const int64_t lowest = type_range(dtype).low;
  Value* table = b.compute({256}, [&](const Exprs& i) { return formula(cast(dtype, i[0] + lowest)); });
  return map_elements(b, tensor, [&](const Expr& x) { return load(table, {cast(DType::I64, x) - lowest}); });
}

}  // namespace ingot::tensor

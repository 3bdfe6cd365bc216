#include "compiler/passes/tune/integer_form.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "compiler/ir/range.h"
#include "compiler/tensor/quantized.h"

namespace ingot::passes {

using namespace ir;

namespace {

// Floats near this one are whole numbers, and their bits count up by one. So a multiply-add with it also rounds and
// converts, and the bits of any other float are beyond every level.
constexpr float kRounder = 0x1.8p23f;
constexpr int32_t kRounderBits = std::bit_cast<int32_t>(kRounder);

}  // namespace

IntegerForm IntegerForm::wide(Quantization range, int64_t top, int64_t most) {
  const int32_t steps = std::max(INT8_MAX - range.zero_point, range.zero_point - INT8_MIN);
  return {DType::I16, {range.scale * static_cast<float>(steps) / static_cast<float>(top), 0}, most};
}

Range IntegerForm::peel_clamps(Expr& formula) const {
  Range limits{std::max(type_range(dtype).low, -most), std::min(type_range(dtype).high, most)};
  for (; (formula.is(ExprKind::Min) || formula.is(ExprKind::Max)) && formula.arg(1).is_constant();
       formula = Expr(formula.arg(0))) {
    const double level =
        std::rint(bits_to_double(DType::F32, formula.arg(1).bits()) / levels.scale) + levels.zero_point;
    if (std::isnan(level)) break;
    // An outer limit wins over an inner one.
    (formula.is(ExprKind::Min) ? limits.high : limits.low) =
        std::llround(std::clamp(level, static_cast<double>(limits.low), static_cast<double>(limits.high)));
  }
  return limits;
}

Expr IntegerForm::from_steps(const Expr& count, const Expr& factor, Range limits) const {
  const Expr bits = bitcast(DType::I32, count * factor + (double{kRounder} + levels.zero_point));
  return cast(dtype, clamp(bits, kRounderBits + limits.low, kRounderBits + limits.high) - kRounderBits);
}

Expr IntegerForm::from_float(const Expr& x) const {
  Expr core = x;
  const Range limits = peel_clamps(core);
  return from_steps(core, real(DType::F32, 1.0 / levels.scale), limits);
}

Expr IntegerForm::to_float(const Expr& integer) const {
  return cast(DType::F32, tensor::centred(integer, levels.zero_point)) * levels.scale;
}

Expr round_product(DType dtype, const Expr& x, const Expr& factor) {
  return cast(dtype, bitcast(DType::I32, x * factor + kRounder));
}

}  // namespace ingot::passes

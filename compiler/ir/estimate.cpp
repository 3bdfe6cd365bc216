#include "compiler/ir/estimate.h"

#include <algorithm>

#include "compiler/ir/walk.h"

namespace ingot::ir {

namespace {

int64_t evaluate_at(const Expr& size, int64_t unknown) {
  const Expr guess = transform(size, [&](const Expr& part, auto) {
    const bool is_unknown = part.value() || part.is(ExprKind::Index) || part.is(ExprKind::Inner);
    if (!is_unknown || part.dtype() == DType::String) return Expr();
    return integer(part.dtype(), std::min(unknown, part.range().high));
  });
  return guess.as_int().value_or(unknown);
}

}  // namespace

int64_t estimate(const Expr& size, int64_t unknown) {
  // A count of frames is nothing at the typical size, because the audio that it is cut from is far longer.
  constexpr int64_t kLonger = 256;
  const int64_t guess = evaluate_at(size, unknown);
  const bool is_too_short = guess <= 1 && unknown >= kTypicalSize && size.range().high >= unknown;
  return is_too_short ? std::clamp(evaluate_at(size, unknown * kLonger), guess, unknown) : guess;
}

double estimate_count(const Exprs& shape, int64_t unknown) {
  double count = 1;
  for (const Expr& size : shape) count *= static_cast<double>(std::max<int64_t>(1, estimate(size, unknown)));
  return count;
}

}  // namespace ingot::ir

// Interval arithmetic over expressions.
#pragma once

#include <optional>

#include "compiler/ir/expr.h"

namespace ingot::ir {

// From the ranges of its args. Expr::range() caches this.
Range compute_range(const Expr& expr);

Range type_range(DType dtype);
bool fits(Range range, DType dtype);
// A bounded i64 has not wrapped, so algebra on it is sound.
inline bool is_bounded(Range range) { return range.low != INT64_MIN && range.high != INT64_MAX; }

struct FloatRange {
  double low;
  double high;
};

// Known only for a little arithmetic on constants and small integers, which is what a random number is.
std::optional<FloatRange> float_range(const Expr& expr, int depth = 8);

}  // namespace ingot::ir

// Rewrites that skip or reorder a product with weights are exact only if the weights are finite: 0 * inf is NaN.
#pragma once

#include <cmath>

#include "compiler/support/array.h"

namespace ingot {

inline bool is_finite(const Array& array) {
  for (int64_t i = 0; i < array.size(); ++i) {
    if (!std::isfinite(array.double_at(i))) return false;
  }
  return true;
}

}  // namespace ingot

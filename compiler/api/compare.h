// `run --expect`: how far an output is from the user's own result.
#pragma once

#include <string>

#include "compiler/support/array.h"

namespace ingot {

struct Comparison {
  bool passes = false;
  // The worst error and where it is.
  std::string text;
};

// Floats pass within atol + rtol * |want|, with NaN equal to NaN. All else must be equal.
Comparison compare(const Array& got, const Array& want, double rtol, double atol);

std::string format_element(const Array& array, int64_t index);

}  // namespace ingot

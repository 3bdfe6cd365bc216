// The matrices of Winograd's minimal filtering F(m, 3), which gives m results of a 3-tap filter from m + 2 products:
//   results = output @ ((filter @ taps) * (input @ samples))
#pragma once

#include "compiler/support/array.h"

namespace ingot::passes {

struct WinogradMatrices {
  // [m + 2, m + 2] and [m, m + 2], in float32.
  Array input, output;
  // [m + 2, 3], in float64.
  Array filter;
};

// `m` is 2 or 4.
WinogradMatrices winograd_matrices(int64_t m);

// From [3, 3, inputs, outputs] to [m + 2, m + 2, inputs, outputs].
Array transform_filter(const WinogradMatrices& matrices, const Array& filter);

}  // namespace ingot::passes

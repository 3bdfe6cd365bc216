// The matrices of Winograd's minimal filtering F(m, r), which gives m results of r taps from m + r - 1 products:
//   results = output @ ((filter @ taps) * (input @ samples))
#pragma once

#include "compiler/support/array.h"

namespace ingot::passes {

struct WinogradMatrices {
  // [points, points] and [m, points], in float32.
  Array input, output;
  // [points, r], in float64.
  Array filter;
};

// There may be 4 to 8 points.
WinogradMatrices winograd_matrices(int64_t m, int64_t r);

// From [r, r, inputs, outputs] to [points, points, inputs, outputs].
Array transform_square_filter(const WinogradMatrices& matrices, const Array& filter);

// From [taps, rest...] to [points, groups, rest...], for groups of r taps. Zeros fill the last group.
Array transform_long_filter(const WinogradMatrices& matrices, const Array& filter);

}  // namespace ingot::passes

// A product of one row takes as long as fetching its weights. After a ReLU half or more of the row is zeros, and the
// weights that they meet need not be fetched. If those are finite, leaving them out changes no result.
// Neighbouring pixels tend to be zero in the same channels, so a tile of several rows can often skip a step too.
#pragma once

#include "compiler/lowering/schedule/kernel.h"

namespace ingot::lowering {

// The CPU cannot predict which weights come next, so they are prefetched this many steps ahead.
constexpr int kSparsePrefetchSteps = 8;

// The factor of the kernel's one product whose zeros are worth skipping, or null. The domain is [rows, columns], and
// the weights are not yet packed.
Expr sparse_factor(const Kernel& kernel, int lanes);

// The same for tiles of several rows, with a factor for each of the kernel's reductions. Empty unless all have one.
Exprs sparse_tile_factors(const Kernel& kernel, int lanes);

}  // namespace ingot::lowering

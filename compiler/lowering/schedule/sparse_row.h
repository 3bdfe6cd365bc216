// A product of one row takes as long as fetching its weights. After a ReLU half or more of the row is zeros, and the
// weights that they meet need not be fetched. If those are finite, leaving them out changes no result.
#pragma once

#include "compiler/lowering/emit/tile_loop.h"
#include "compiler/lowering/schedule/kernel.h"

namespace ingot::lowering {

// The factor of the kernel's one product whose zeros are worth skipping, or null. The domain is [rows, columns], and
// the weights are not yet packed.
Expr sparse_factor(const Kernel& kernel, int lanes);

// The steps of a reduction at which a factor is not zero, listed on the stack.
class NonzeroSteps {
 public:
  // `factor` depends on `axis` alone.
  NonzeroSteps(Emitter& emitter, const Expr& factor, const Expr& axis);

  // Has the tile take these steps only.
  void restrict(TileLoop& tile) const;

 private:
  Value* list_;
  Expr count_;
};

}  // namespace ingot::lowering

// The steps of a reduction at which a factor is not zero, listed on the stack. See schedule/sparse_row.h.
#pragma once

#include "compiler/lowering/emit/tile_loop.h"

namespace ingot::lowering {

class NonzeroSteps {
 public:
  // `factor` depends on `axis` alone.
  NonzeroSteps(Emitter& emitter, const Expr& factor, const Expr& axis, int prefetch_steps);

  // Has the tile take these steps only.
  void restrict(TileLoop& tile) const;

 private:
  int prefetch_steps_;
  Value* list_;
  Expr count_;
};

}  // namespace ingot::lowering

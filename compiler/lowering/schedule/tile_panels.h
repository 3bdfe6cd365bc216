// The tiles of one panel of columns, and the loops of each tile's reductions.
#pragma once

#include "compiler/lowering/schedule/plan_context.h"
#include "compiler/lowering/schedule/tile_shape.h"

namespace ingot::lowering {

// Whether the last axis picks fields out of the words that are loaded, as it does for int4 weights. Unrolled, it has
// constant shifts.
bool unpacks_words(const Expr& reduction);

struct PanelPlanner {
  // Its weights are already packed.
  const Kernel& kernel;
  const PlanContext& context;
  int lanes = 1;
  bool may_unroll_taps = false;
  // Whether several reductions may run in one loop.
  bool may_share_loops = false;

  Panel plan(TileShape shape, const Expr& rows, int64_t columns) const;
};

}  // namespace ingot::lowering

// The innermost loop of a register tile.
#pragma once

#include <vector>

#include "compiler/lowering/emit/emitter.h"

namespace ingot::lowering {

struct TileLoop {
  Reducer reducer = Reducer::Sum;
  // The Inner axes to loop over.
  Exprs axes;
  int lanes = 1;
  // What each accumulator takes in at one step, row by row.
  Exprs terms;
  // For each vector of a row, how many lanes may be read. Null is all.
  Exprs lane_counts;
  // Loads to prefetch at each step.
  Exprs reads_ahead;
  // How many elements each of those stands for in a step.
  int64_t elements_ahead = 1;
  loop::PrefetchFor prefetches_for = loop::PrefetchFor::Reading;
};

// Returns the accumulators, as `terms` orders them.
std::vector<loop::Expr> emit_tile_loop(Emitter& emitter, TileLoop tile, const ReductionLoop& plan);

}  // namespace ingot::lowering

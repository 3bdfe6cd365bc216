// The rounding error of a running float sum grows with its length, and a count stops at 2^24. So a long sum runs in
// blocks, whose totals are added up with compensation (emit/blocked_sum.h). Its error is then that of one block.
#pragma once

#include "compiler/ir/reductions.h"

namespace ingot::lowering {

struct BlockLimits {
  // The longest sum that stays in one piece, in steps of one accumulator.
  int longest_unblocked;
  int block_steps;
};

// Ending a block costs about as much as five steps. Tiles of a product are bound by arithmetic, so they do it less.
constexpr BlockLimits kSumBlocks = {256, 128};
constexpr BlockLimits kProductBlocks = {1024, 256};

// The steps in a block of `reduction`, whose terms are dealt out to `ways` running sums. 0 if it needs no blocks.
inline int block_steps(const ir::Expr& reduction, BlockLimits limits, int ways = 1) {
  if (ir::reducer_of(reduction) != ir::Reducer::Sum || !is_float(reduction.dtype())) return 0;
  double terms = 1;
  for (const ir::Expr& extent : ir::reduced_extents(reduction)) terms *= static_cast<double>(extent.range().high);
  return terms / ways > limits.longest_unblocked ? limits.block_steps : 0;
}

}  // namespace ingot::lowering

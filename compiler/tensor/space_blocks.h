// Moving blocks of space to the batch or to the channels, and back. Images have their channels last.
#pragma once

#include "compiler/tensor/checker.h"

namespace ingot::tensor {

// A block size and two margins (paddings or crops) for each of the axes that follow the batch.
struct Blocks {
  // `margins` holds a pair for each block size.
  Blocks(Checker& checker, const ir::Shape& block_sizes, const ir::Shape& margins);

  ir::Shape sizes, before, after;
  int count;
  ir::Expr volume = 1;
};

// `x` must have an axis for each block size, after the batch.
ir::Value* space_to_batch(Checker& checker, ir::Value* x, const Blocks& blocks);
ir::Value* batch_to_space(Checker& checker, ir::Value* x, const Blocks& blocks);
// For images of rank 4. The channels are ordered as [row in block, column in block, channel].
ir::Value* space_to_depth(Checker& checker, ir::Value* image, const ir::Expr& block);
ir::Value* depth_to_space(Checker& checker, ir::Value* image, const ir::Expr& block);

}  // namespace ingot::tensor

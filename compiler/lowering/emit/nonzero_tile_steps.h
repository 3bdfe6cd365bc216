// For each tile of a block, the steps of a reduction at which a factor is not zero in every row. They are listed on the
// stack once, and serve all the block's panels. See schedule/sparse_row.h.
#pragma once

#include "compiler/lowering/emit/tile_loop.h"

namespace ingot::lowering {

class NonzeroTileSteps {
 public:
  NonzeroTileSteps(Emitter& emitter, Expr axis, int64_t most_tiles, int64_t packed_columns);

  // `factors` has the factor in each of the tile's rows.
  void list(const Expr& tile, const Exprs& factors, int lanes) const;
  // The share of that tile's steps that are listed, in sixteenths.
  Expr density(const Expr& tile) const { return cast(DType::I64, load(counts_, {tile})) * 16 / depth_; }
  // Has the loop take that tile's steps only.
  void restrict(const Expr& tile, TileLoop& loop) const;

 private:
  Emitter& emitter_;
  Expr axis_;
  int64_t depth_;
  // The list holds each step times this, from which the weights' address takes no instruction of its own. Otherwise
  // LLVM loads all the rows before the weights, and runs out of registers.
  int64_t unit_;
  Value* steps_;
  Value* counts_;
};

}  // namespace ingot::lowering

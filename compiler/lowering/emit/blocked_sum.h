// Runs the loops of a long float sum in blocks. See schedule/sum_blocks.h.
//
// At the end of a block each accumulator is added to its running total on the stack, and starts the next block with
// the rounding error of that addition, as in Kahan's summation. A sum that turns out to be shorter than a block only
// counts its steps.
#pragma once

#include <vector>

#include "compiler/lowering/emit/emitter.h"

namespace ingot::lowering {

class BlockedSum {
 public:
  // With `block_steps` of 0, the loops are plain ones.
  BlockedSum(Emitter& emitter, std::vector<loop::Expr> accumulators, int64_t block_steps);

  // Like Emitter::for_inner, where `body` takes `steps` steps.
  void for_inner(const Exprs& axes, const Exprs& exprs, int64_t steps, FunctionRef<void(const Exprs&)> body);
  // Cuts `count` iterations, of `steps` steps each, into ranges that fit a block.
  void for_ranges(const Expr& count, int64_t steps, FunctionRef<void(const Expr& begin, const Expr& end)> body);
  // Comes before so many steps, and ends the block if they would not fit.
  void reserve(const Expr& steps);
  // Leaves the whole sums in the accumulators.
  void finish();

 private:
  void end_block();
  loop::Expr place_of(size_t accumulator) const;
  loop::Expr running_total(size_t accumulator) const;

  Emitter& emitter_;
  loop::Code& code_ = emitter_.code;
  std::vector<loop::Expr> accumulators_;
  int64_t block_steps_;
  loop::Expr running_totals_;
  loop::Expr has_running_totals_;
  loop::Expr steps_in_block_;
};

}  // namespace ingot::lowering

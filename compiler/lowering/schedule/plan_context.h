// What the choice of a plan depends on, besides the kernel.
#pragma once

#include "compiler/lowering/schedule/plan.h"
#include "compiler/lowering/weights.h"
#include "compiler/target/target.h"

namespace ingot::lowering {

// The panel that suits the tiles of every CPU, for a library whose CPUs share their weights.
constexpr int64_t kCommonPackedColumns = 16;

struct PlanContext {
  const Cpu& cpu;
  // Takes the packed weights.
  WeightPool& weights;
  bool favours_size = false;
  // Whether the library has code for other CPUs too, which reads the same weights.
  bool shares_weights = false;
  bool uses_threads = false;
  // How many the instance has.
  Expr threads = 1;

  // As on a microcontroller: no prefetching or reordering hides an instruction, and registers are few.
  bool is_small_core() const { return cpu.caches.l2_bytes == 0; }
  bool has_fast_vectors() const { return cpu.lanes() > 1 && !favours_size; }

  // Makes tasks of just enough axes to balance a few threads. Last axes with at most `grain` positions in all are
  // too little work to be tasks.
  OuterLoops outer_loops(Exprs extents, int64_t grain = 1) const;
  // The lanes of a loop over `extent` positions: fewer than the CPU has, if most would stay empty.
  int lanes_for(const Expr& extent) const;
  // The same for a loop that evaluates `exprs` along `axis`, and whose last vector may overlap. It gets narrow lanes
  // if those can hold all its values.
  Vectors vectors_for(const Expr& extent, const Exprs& exprs, const Expr& axis) const;
};

}  // namespace ingot::lowering

// Fusion: puts a tensor's formula in place of the loads from it, so that it is never stored.
#pragma once

#include "compiler/ir/program.h"

namespace ingot::passes {

enum class Fusion : uint8_t {
  // Slices, transposes, broadcasts, padding and reshapes, which cost nothing to repeat.
  Views,
  // Also formulas without a reduction, into a single consumer that evaluates each element at most once.
  Elementwise,
  // Also reductions, so that what follows a product runs on its register tile.
  Reductions,
};

// One round. Returns whether it changed anything; dead code removal may then expose more.
// With `keeps_epilogues`, what follows a product stays with it, even where a pool could take it in.
bool fuse(ir::Program& program, Fusion level, bool keeps_epilogues = false);

}  // namespace ingot::passes

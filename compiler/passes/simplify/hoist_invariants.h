// Moves what a loop computes alike in every iteration to before the loop. The loop may not run at all, so only ops
// that provably cannot fail move, and nothing leaves a branch.
#pragma once

#include "compiler/ir/program.h"

namespace ingot::passes {

void hoist_invariants(ir::Program& program);

}  // namespace ingot::passes

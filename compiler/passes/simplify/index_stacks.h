// A loop pushes values on stacks for its gradient, whose loop pops them. Where the number of iterations is known as a
// loop starts, a stack becomes a tensor of its final size, whose rows the counter picks. Rows that follow from the
// counter and from values outside, as weights do, are not stored at all.
#pragma once

#include "compiler/ir/program.h"

namespace ingot::passes {

// Whether it changed anything. A stack's pops are rewritten in the run after its pushes.
bool index_stacks(ir::Program& program);

}  // namespace ingot::passes

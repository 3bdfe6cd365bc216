// Bounds the tensors that a loop fills for its gradient and that the gradient's loop empties, where the number of
// iterations has a bound. They then have a fixed place in the scratch. Other passes forget such bounds, so this is
// last.
#pragma once

#include "compiler/ir/program.h"

namespace ingot::passes {

void bound_stacks(ir::Program& program);

}  // namespace ingot::passes

// Joins kernels of one shape that read the same tensor, or each other, into one kernel with several results. An
// LSTM's new cell and output become one, and its gate products then have a single consumer to fuse into.
#pragma once

#include "compiler/ir/program.h"

namespace ingot::passes {

// Returns whether it changed anything.
bool merge_siblings(ir::Program& program);

}  // namespace ingot::passes

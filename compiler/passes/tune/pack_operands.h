// Trained weights and gradients cannot be packed when compiling. A tile that reads a few columns of such a wide matrix
// takes each step from another page, and from the same few sets of the cache. So where enough rows share the matrix,
// it is first copied into panels, once for all of them. Only functions that read state are changed.
#pragma once

#include "compiler/ir/program.h"
#include "compiler/target/target.h"

namespace ingot::passes {

// After stage_operands, whose transposed copies it replaces.
void pack_operands(ir::Program& program, const Cpu& cpu);

}  // namespace ingot::passes

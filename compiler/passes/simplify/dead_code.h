// Removes the ops, results and loop variables that no output, check or change of state depends on. Other passes
// leave what they replace behind, and rely on this one.
#pragma once

#include "compiler/ir/program.h"

namespace ingot::passes {

void remove_dead_code(ir::Program& program);

}  // namespace ingot::passes

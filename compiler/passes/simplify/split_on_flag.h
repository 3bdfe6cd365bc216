// Where many branches test one boolean input, such as `is_training`, makes the whole function one branch with a copy
// on each side. The layers of each copy can then be fused.
#pragma once

#include "compiler/ir/program.h"

namespace ingot::passes {

void split_on_flag(ir::Program& program);

}  // namespace ingot::passes

// A product of a one-hot tensor with constant weights only picks their rows, so it becomes a lookup.
#pragma once

#include "compiler/ir/program.h"

namespace ingot::passes {

void pick_rows(ir::Program& program);

}  // namespace ingot::passes

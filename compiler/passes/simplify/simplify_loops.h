// Makes loops plain: a variable that never changes becomes its initial value, counters that run together become one
// with a known range, and a loop that runs exactly once, as a streaming model's does, becomes its body.
#pragma once

#include "compiler/ir/program.h"

namespace ingot::passes {

void simplify_loops(ir::Program& program);

}  // namespace ingot::passes

// A register tile writes the type that it sums in. This gives a float32 product a kernel of its own where its results
// become another type, and widens its float16 and bfloat16 operands once, not at each of their many uses.
#pragma once

#include "compiler/ir/program.h"

namespace ingot::passes {

void isolate_products(ir::Program& program);

}  // namespace ingot::passes

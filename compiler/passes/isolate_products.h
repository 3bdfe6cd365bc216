// A register tile reads and writes float32. This gives a product a kernel of its own where its results become another
// type, and widens its float16 and bfloat16 operands once, not at each of their many uses.
#pragma once

#include "compiler/ir/program.h"

namespace ingot::passes {

void isolate_products(ir::Program& program);

}  // namespace ingot::passes

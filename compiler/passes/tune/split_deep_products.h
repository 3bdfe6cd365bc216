// A product reads its weights once for each block of rows that fits the L2 cache, and long rows make for many blocks.
// This pass cuts such a product's reduction into parts, each a kernel that adds to the sums of the one before. All the
// rows of a part then fit, and the weights are read once.
#pragma once

#include "compiler/ir/program.h"
#include "compiler/target/target.h"

namespace ingot::passes {

void split_deep_products(ir::Program& program, const Cpu& cpu);

}  // namespace ingot::passes

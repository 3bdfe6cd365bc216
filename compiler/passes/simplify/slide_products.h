// A loop that keeps a window of its last steps, for attention or a streaming convolution, often multiplies every row of
// it by the same weights in each iteration. Since the window only slides, this carries the products along with it,
// and computes those of the new rows alone.
#pragma once

#include "compiler/ir/program.h"

namespace ingot::passes {

void slide_products(ir::Program& program);

}  // namespace ingot::passes

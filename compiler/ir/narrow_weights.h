// Weights that a file stores in 8 or 16 bits, and that the graph widens before it uses them.
#pragma once

#include "compiler/ir/program.h"

namespace ingot::ir {

// Whether the op only widens a large constant, perhaps with a scale and an offset. Folding it would double or
// quadruple the weights, so it is fused into the kernels that read it.
bool widens_weights(const Op& op);

}  // namespace ingot::ir

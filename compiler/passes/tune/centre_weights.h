// Prepares for quantisation a matrix whose columns have much in common, as a language model's embeddings do.
//
// The activations that meet the common part are often a hundred times the others, since they add the same to every
// result. They would magnify the weights' rounding, and leave a row's other activations no bits. So with m the mean of
// each row of W and s its spread, x @ W becomes (x * s) @ ((W - m) / s) + x @ m, and the second term stays float.
#pragma once

#include "compiler/ir/program.h"

namespace ingot::passes {

void centre_weights(ir::Program& program);

}  // namespace ingot::passes

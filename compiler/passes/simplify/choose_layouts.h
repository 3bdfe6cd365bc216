// Convolutions are fast with the channels last, so an importer of NCHW puts a transpose on each side of every one.
// This pass computes what follows such a transpose (elementwise formulas, slices, reductions, concats and reshapes) in
// the order that the tensor was stored in before it. The transpose moves down the network until it meets its inverse
// at the next convolution, and only those at the two ends are left.
#pragma once

#include "compiler/ir/program.h"

namespace ingot::passes {

void choose_layouts(ir::Program& program);

}  // namespace ingot::passes

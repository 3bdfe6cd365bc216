// A recurrent loop multiplies row t of its input by the same weights at every step t. This computes all those
// products before the loop, as one product that reads the weights once and fills the register tile.
#pragma once

#include "compiler/ir/program.h"

namespace ingot::passes {

void hoist_projections(ir::Program& program);

}  // namespace ingot::passes

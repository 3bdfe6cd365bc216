// Folds constant scales that follow a product, such as a batch norm's, into its weights, and gathers the constants
// that are added into one.
#pragma once

#include "compiler/ir/program.h"

namespace ingot::passes {

void fold_scales(ir::Program& program);

}  // namespace ingot::passes

// Multiplies an embedding table by the weights that follow it, so that a call looks its products up.
// The new table is often the larger, so this is done only within a budget.
#pragma once

#include "compiler/ir/program.h"

namespace ingot::passes {

void fold_lookups(ir::Program& program);

}  // namespace ingot::passes

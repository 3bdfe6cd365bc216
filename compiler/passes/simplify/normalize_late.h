// Attention divides each weight by its row's total, and then multiplies by the values. This pass divides the product
// instead, which is shorter and is still in its registers.
#pragma once

#include "compiler/ir/program.h"

namespace ingot::passes {

void normalize_late(ir::Program& program);

}  // namespace ingot::passes

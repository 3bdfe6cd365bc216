// Gives a product its operands in a form that the register tile reads at full speed. Where an element is used many
// times, it pays to copy the operand first: transposed, so that vectors are contiguous, or with its padding, so that
// the inner loop has no test.
#pragma once

#include "compiler/ir/program.h"

namespace ingot::passes {

void stage_operands(ir::Program& program);

}  // namespace ingot::passes

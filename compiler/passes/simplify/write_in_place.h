// Has a kernel write its result straight into the concat or the padded tensor that it would be copied to.
// It is the last pass, since the others understand a Compute better than an Update.
#pragma once

#include "compiler/ir/program.h"

namespace ingot::passes {

void write_in_place(ir::Program& program);

}  // namespace ingot::passes

// A recurrent loop over a ragged batch computes every row at every step, and then discards those past their sequence's
// end. This pass takes the hoisted input products only for the steps that count. It also puts all of a cell's results
// under the test, so that its tiles can skip the activations of the other rows.
#pragma once

#include "compiler/ir/program.h"

namespace ingot::passes {

void skip_padded_steps(ir::Program& program);

}  // namespace ingot::passes

// Compiles a function twice if its inputs have free sizes that meet only by broadcasting.
//
// Few files say that a batch of tokens and its mask have one size, yet they nearly always do. Allowing for a size of 1
// on either side prevents fusion and makes every index harder. So the call tests the sizes once, and runs a version
// that was imported with them equal. Other calls run the general version.
#pragma once

#include "compiler/ir/builder.h"

namespace ingot {

// `function` has been built with its outputs. `import_again` repeats that work, on the same inputs and states, and
// returns the outputs.
void add_version_for_equal_sizes(ir::Program& program, ir::Function& function,
                                 FunctionRef<ir::Values(ir::Builder&)> import_again);

}  // namespace ingot

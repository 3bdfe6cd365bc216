// A loop that only adds a product to a matrix in each step, as the gradient of a recurrent weight does, keeps the
// factors instead. One product over all steps then follows the loop, and passes over the matrix once.
#pragma once

#include "compiler/ir/program.h"

namespace ingot::passes {

void sink_products(ir::Program& program);

}  // namespace ingot::passes

// The builder turns a weight of one element, such as the bias of a single output, into a literal. For weights that may
// be replaced, this pass makes loads of such literals again, so that the code does not depend on their values.
#pragma once

#include "compiler/ir/program.h"

namespace ingot::passes {

// It leaves round numbers, which are the graph's own, and which lowering may look for. It must be the last pass.
void load_literals(ir::Program& program);

}  // namespace ingot::passes

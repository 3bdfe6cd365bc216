// concat(x, h) @ W becomes x @ W[:n] + h @ W[n:]. That saves the copy, and leaves a part that may not depend on the
// loop around it.
#pragma once

#include "compiler/ir/program.h"

namespace ingot::passes {

void split_products(ir::Program& program);

}  // namespace ingot::passes

#pragma once

#include "compiler/ir/program.h"

namespace ingot::ir {

// Throws InternalError unless every value is defined before its use and every op is well formed.
void verify(const Program& program);

}  // namespace ingot::ir

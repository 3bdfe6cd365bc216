// Checks the rules of loop_ir.h. The two back ends agree only on code that follows them.
#pragma once

#include "compiler/loop_ir/module.h"

namespace ingot::loop {

// Throws InternalError with the function, the code at fault and the rule that it breaks.
void verify(const Module& module);

}  // namespace ingot::loop

// The loop IR's functions as C++, over runtime/numbers.h and runtime/simd.inc.
#pragma once

#include <string>

#include "compiler/loop_ir/module.h"

namespace ingot {

// Those of one CPU, in order.
std::string print_functions(const loop::Module& module, int cpu);

}  // namespace ingot

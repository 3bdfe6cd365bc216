// Makes a kernel a function, and calls it.
#pragma once

#include <vector>

#include "compiler/lowering/emit/emitter.h"
#include "compiler/lowering/schedule/kernel.h"

namespace ingot::lowering {

// Emits the call into `caller`, whose `pointer` says where the graph's tensors are. Returns the function's name.
std::string call_kernel(Emitter& caller, Kernel& kernel, const std::vector<Origin>& origins, const loop::Expr& context,
                        FunctionRef<loop::Expr(const Value*)> pointer);

}  // namespace ingot::lowering

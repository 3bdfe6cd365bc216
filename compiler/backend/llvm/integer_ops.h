// The loop IR's fixed-point and dot-product ops, as the instructions that each CPU has for them.
#pragma once

#include <vector>

#include "compiler/backend/llvm/module_builder.h"

namespace ingot {

// `node` is a MulHigh, a WidenBytes or a Dot, and `args` are its operands.
LLVMValueRef build_integer_op(const ModuleBuilder& module, LLVMBuilderRef builder, const Cpu& cpu,
                              const loop::Node& node, const std::vector<LLVMValueRef>& args);

}  // namespace ingot

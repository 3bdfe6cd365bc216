// Writes an optimised module's machine code, and its weights, as object files.
#pragma once

#include "compiler/backend/archive.h"
#include "compiler/backend/llvm/session.h"

namespace ingot::llvm_session {

// Writes the first object at `path`, and returns any others.
std::vector<ArchiveMember> write_code_in_parts(const Context& context, const Blueprint& blueprint, LLVMModuleRef module,
                                               LLVMTargetMachineRef machine, const std::string& path);

void write_weights(const Context& context, const Blueprint& blueprint, LLVMModuleRef model,
                   LLVMTargetMachineRef machine, const std::string& path);

}  // namespace ingot::llvm_session

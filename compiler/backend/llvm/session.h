// LLVM's context, target machine and pass manager, with their errors as exceptions.
#pragma once

#include <llvm-c/TargetMachine.h>

#include "compiler/backend/llvm/module_builder.h"

namespace ingot::llvm_session {

using Module = Owned<LLVMModuleRef, LLVMDisposeModule>;
using Machine = Owned<LLVMTargetMachineRef, LLVMDisposeTargetMachine>;
using Buffer = Owned<LLVMMemoryBufferRef, LLVMDisposeMemoryBuffer>;

// Frees it. Null gives an empty string.
std::string take_message(char* message);

// Keeps LLVM's errors, which would otherwise end the process.
class Context {
 public:
  Context();

  LLVMContextRef get() const { return context_.get(); }
  // Throws InternalError if this or an earlier step has failed.
  void check(bool has_failed, char* message = nullptr) const;

 private:
  Owned<LLVMContextRef, LLVMContextDispose> context_;
  mutable std::string errors_;
};

Machine make_machine(const Context& context, const Target& target, const char* triple);
void run_passes(const Context& context, LLVMModuleRef module, LLVMTargetMachineRef machine, const char* pipeline);

}  // namespace ingot::llvm_session

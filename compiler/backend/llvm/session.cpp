#include "compiler/backend/llvm/session.h"

#include <llvm-c/Target.h>
#include <llvm-c/Transforms/PassBuilder.h>

#include "compiler/support/error.h"

namespace ingot::llvm_session {

std::string take_message(char* message) {
  const Owned<char*, LLVMDisposeMessage> owner(message);
  return message != nullptr ? message : "";
}

Context::Context() : context_(LLVMContextCreate()) {
  const auto handler = [](LLVMDiagnosticInfoRef info, void* errors) {
    if (LLVMGetDiagInfoSeverity(info) != LLVMDSError) return;
    *static_cast<std::string*>(errors) += take_message(LLVMGetDiagInfoDescription(info));
  };
  LLVMContextSetDiagnosticHandler(get(), handler, &errors_);
}

void Context::check(bool has_failed, char* message) const {
  const std::string text = take_message(message);
  if (has_failed || !errors_.empty()) throw InternalError("LLVM failed: " + errors_ + text);
}

Machine make_machine(const Context& context, const Target& target, const char* triple) {
  LLVMInitializeAllTargetInfos();
  LLVMInitializeAllTargets();
  LLVMInitializeAllTargetMCs();
  LLVMInitializeAllAsmPrinters();
  LLVMInitializeAllAsmParsers();
  LLVMTargetRef backend = nullptr;
  char* message = nullptr;
  const bool has_failed = LLVMGetTargetFromTriple(triple, &backend, &message);
  context.check(has_failed, message);

  const Cpu& cpu = target.cpus[0];
  const Owned<LLVMTargetMachineOptionsRef, LLVMDisposeTargetMachineOptions> options(LLVMCreateTargetMachineOptions());
  // On x86-64 each function names its own CPU, and the others must run on any.
  LLVMTargetMachineOptionsSetCPU(options.get(), cpu.x86_level > 0 ? "x86-64" : cpu.llvm_cpu.c_str());
  LLVMTargetMachineOptionsSetFeatures(options.get(), cpu.llvm_features.c_str());
  if (target.architecture == Architecture::Riscv64) LLVMTargetMachineOptionsSetABI(options.get(), "lp64d");
  const bool is_static = target.system == System::None || target.system == System::Wasi;
  LLVMTargetMachineOptionsSetRelocMode(options.get(), is_static ? LLVMRelocStatic : LLVMRelocPIC);
  LLVMTargetMachineOptionsSetCodeGenOptLevel(options.get(), LLVMCodeGenLevelDefault);
  return Machine(LLVMCreateTargetMachineWithOptions(backend, triple, options.get()));
}

void run_passes(const Context& context, LLVMModuleRef module, LLVMTargetMachineRef machine, const char* pipeline) {
  const Owned<LLVMPassBuilderOptionsRef, LLVMDisposePassBuilderOptions> options(LLVMCreatePassBuilderOptions());
  if (LLVMErrorRef error = LLVMRunPasses(module, pipeline, machine, options.get())) {
    const Owned<char*, LLVMDisposeErrorMessage> message(LLVMGetErrorMessage(error));
    context.check(true, LLVMCreateMessage(message.get()));
  }
}

}  // namespace ingot::llvm_session

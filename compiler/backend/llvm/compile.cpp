#include "compiler/backend/llvm/compile.h"

#include <fmt/core.h>
#include <llvm-c/Analysis.h>
#include <llvm-c/BitReader.h>
#include <llvm-c/Comdat.h>
#include <llvm-c/Linker.h>
#include <llvm-c/Target.h>

#include "compiler/backend/common/embedded.h"
#include "compiler/backend/llvm/module_builder.h"
#include "compiler/backend/llvm/objects.h"
#include "compiler/support/error.h"

namespace ingot {
namespace {

using namespace llvm_session;

std::string name_of(LLVMValueRef value) {
  size_t size = 0;
  const char* name = LLVMGetValueName2(value, &size);
  return {name, size};
}

std::string bitcode_name(const Target& target, const std::string& unit) {
  return fmt::format("bitcode/{}/{}", target.runtime_abi(), unit);
}

// The core and the files of kernels that the model calls, all local to the module.
Module load_runtime(const Context& context, const loop::Module& source) {
  const auto load = [&](const std::string& unit) {
    const std::string_view bytes = embedded_file(bitcode_name(source.target, unit));
    LLVMModuleRef module = nullptr;
    const Buffer buffer(LLVMCreateMemoryBufferWithMemoryRange(bytes.data(), bytes.size(), "", false));
    context.check(LLVMParseBitcodeInContext2(context.get(), buffer.get(), &module));
    return module;
  };
  Module module(load("core"));
  for (const std::string& file : files_of_kernels(source.runtime_kernels)) {
    context.check(LLVMLinkModules2(module.get(), load("kernels_" + file)));
  }
  const auto make_local = [](LLVMValueRef value) {
    if (LLVMIsDeclaration(value) || LLVMGetLinkage(value) == LLVMPrivateLinkage) return;
    LLVMSetLinkage(value, LLVMInternalLinkage);
    LLVMSetComdat(value, nullptr);
  };
  for (auto* value = LLVMGetFirstFunction(module.get()); value; value = LLVMGetNextFunction(value)) make_local(value);
  for (auto* value = LLVMGetFirstGlobal(module.get()); value; value = LLVMGetNextGlobal(value)) make_local(value);
  return module;
}

// LLVM inlines a function only into those whose CPU can do all that its own can.
void settle_attributes(const ModuleBuilder& unit) {
  const Cpu& cpu = unit.target().cpus[0];
  for (auto* function = LLVMGetFirstFunction(unit.module()); function; function = LLVMGetNextFunction(function)) {
    if (LLVMIsDeclaration(function)) continue;
    if (cpu.x86_level == 0) unit.set_cpu(function, cpu);
    if (unit.blueprint().options.optimize_size) unit.add_attribute(function, LLVMAttributeFunctionIndex, "optsize");
    if (unit.blueprint().options.sanitize) unit.add_attribute(function, LLVMAttributeFunctionIndex, "sanitize_address");
  }
}

// Lowering has already tiled, vectorised and unrolled, and the runtime was optimised when Ingot was built. What is
// left is to fold the model's table into the runtime, inline its small functions, and tidy the loops.
constexpr const char* kOptimisations =
    "globaldce,function(sroa,early-cse,simplifycfg),always-inline,ipsccp,globalopt,"
    "function(instcombine<no-verify-fixpoint>,simplifycfg),globaldce,"
    "cgscc(inline,function-attrs,function(sroa,early-cse<memssa>,correlated-propagation,simplifycfg,"
    "loop-mssa(loop-rotate,licm<allowspeculation>,simple-loop-unswitch<trivial>),loop(indvars,loop-deletion,loop-"
    "unroll-full),"
    "sroa,gvn,instcombine<no-verify-fixpoint>,loop-mssa(licm<allowspeculation>),adce,simplifycfg)),"
    "deadargelim,globalopt,globaldce,constmerge,strip-dead-prototypes";

// LLVM's x86 code generator compares every pair of addresses in a block, which takes minutes for the entry of a long
// chain. Such a function spends its time in what it calls, so it loses nothing by being left as it is.
void spare_long_runs_of_calls(const ModuleBuilder& unit) {
  constexpr int kMostCalls = 2000;
  for (auto* function = LLVMGetFirstFunction(unit.module()); function; function = LLVMGetNextFunction(function)) {
    for (auto* block = LLVMGetFirstBasicBlock(function); block; block = LLVMGetNextBasicBlock(block)) {
      int calls = 0;
      for (auto* step = LLVMGetFirstInstruction(block); step; step = LLVMGetNextInstruction(step)) {
        calls += LLVMIsACallInst(step) != nullptr && LLVMIsAIntrinsicInst(step) == nullptr;
      }
      if (calls > kMostCalls) unit.add_attribute(function, LLVMAttributeFunctionIndex, "optnone");
    }
  }
}

// So that a firmware's --gc-sections drops the parts of the API that it does not call.
void split_into_sections(LLVMModuleRef module) {
  for (auto* value = LLVMGetFirstFunction(module); value; value = LLVMGetNextFunction(value)) {
    if (!LLVMIsDeclaration(value)) LLVMSetSection(value, (".text." + name_of(value)).c_str());
  }
  for (auto* value = LLVMGetFirstGlobal(module); value; value = LLVMGetNextGlobal(value)) {
    if (name_of(value).starts_with("table.")) LLVMSetSection(value, (".rodata." + name_of(value)).c_str());
  }
}

}  // namespace

void check_llvm_target(const Target& target) {
  if (target.architecture == Architecture::Portable) {
    throw UserError("the portable target is C++ for your own compiler").help("pass --backend cpp");
  }
  if (find_embedded_file(bitcode_name(target, "core"))) return;
  throw UserError(fmt::format("this build of Ingot has no LLVM runtime for {}", target.triple))
      .help("pass --backend cpp, or build Ingot with -DINGOT_LLVM_TARGETS=all");
}

std::vector<ArchiveMember> compile_with_llvm(const Blueprint& blueprint, Folder& folder, const Objects& objects) {
  const std::string& name = blueprint.options.name;
  const Context context;
  const Module module = load_runtime(context, blueprint.module);
  LLVMSetModuleIdentifier(module.get(), name.data(), name.size());
  LLVMSetSourceFileName(module.get(), name.data(), name.size());
  const Target& target = blueprint.module.target;
  // A platform that borrows another's bitcode lays out data as that one does.
  if (!target.abi.empty())
    LLVMSetTarget(module.get(), take_message(LLVMNormalizeTargetTriple(target.triple.c_str())).c_str());
  const Machine machine = make_machine(context, target, LLVMGetTarget(module.get()));
  const Owned<LLVMTargetDataRef, LLVMDisposeTargetData> layout(LLVMCreateTargetDataLayout(machine.get()));
  LLVMSetModuleDataLayout(module.get(), layout.get());

  ModuleBuilder unit(blueprint, module.get());
  emit_functions(unit);
  emit_interface(unit);
  settle_attributes(unit);
  char* message = nullptr;
  const bool is_broken = LLVMVerifyModule(module.get(), LLVMReturnStatusAction, &message);
  context.check(is_broken, message);

  run_passes(context, module.get(), machine.get(), kOptimisations);
  if (!blueprint.options.optimize_size) spare_long_runs_of_calls(unit);
  if (blueprint.options.sanitize) run_passes(context, module.get(), machine.get(), "asan");
  if (blueprint.module.target.is_bare_metal()) split_into_sections(module.get());
  folder.write(name + ".ll", take_message(LLVMPrintModuleToString(module.get())));
  if (!blueprint.options.build) return {};
  write_weights(context, blueprint, module.get(), machine.get(), objects.weights);
  return write_code_in_parts(context, blueprint, module.get(), machine.get(), objects.code);
}

}  // namespace ingot

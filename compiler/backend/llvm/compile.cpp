#include "compiler/backend/llvm/compile.h"

#include <fmt/core.h>
#include <llvm-c/Analysis.h>
#include <llvm-c/BitReader.h>
#include <llvm-c/BitWriter.h>
#include <llvm-c/Comdat.h>
#include <llvm-c/Linker.h>
#include <llvm-c/Object.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>

#include <algorithm>
#include <future>

#include "compiler/backend/common/embedded.h"
#include "compiler/backend/common/output_file.h"
#include "compiler/backend/llvm/module_builder.h"
#include "compiler/backend/llvm/module_parts.h"
#include "compiler/support/error.h"

namespace ingot {
namespace {

using Module = Owned<LLVMModuleRef, LLVMDisposeModule>;
using Machine = Owned<LLVMTargetMachineRef, LLVMDisposeTargetMachine>;
using Buffer = Owned<LLVMMemoryBufferRef, LLVMDisposeMemoryBuffer>;

std::string take_message(char* message) {
  const Owned<char*, LLVMDisposeMessage> owner(message);
  return message != nullptr ? message : "";
}

std::string name_of(LLVMValueRef value) {
  size_t size = 0;
  const char* name = LLVMGetValueName2(value, &size);
  return {name, size};
}

std::string bitcode_name(const Target& target, const std::string& unit) {
  return fmt::format("bitcode/{}/{}", target.runtime_abi(), unit);
}

// Keeps LLVM's errors, which would otherwise end the process.
class Context {
 public:
  Context() : context_(LLVMContextCreate()) {
    const auto handler = [](LLVMDiagnosticInfoRef info, void* errors) {
      if (LLVMGetDiagInfoSeverity(info) != LLVMDSError) return;
      *static_cast<std::string*>(errors) += take_message(LLVMGetDiagInfoDescription(info));
    };
    LLVMContextSetDiagnosticHandler(get(), handler, &errors_);
  }

  LLVMContextRef get() const { return context_.get(); }
  void check(bool has_failed, char* message = nullptr) const {
    const std::string text = take_message(message);
    if (has_failed || !errors_.empty()) throw InternalError("LLVM failed: " + errors_ + text);
  }

 private:
  Owned<LLVMContextRef, LLVMContextDispose> context_;
  mutable std::string errors_;
};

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

void run_passes(const Context& context, LLVMModuleRef module, LLVMTargetMachineRef machine, const char* pipeline) {
  const Owned<LLVMPassBuilderOptionsRef, LLVMDisposePassBuilderOptions> options(LLVMCreatePassBuilderOptions());
  if (LLVMErrorRef error = LLVMRunPasses(module, pipeline, machine, options.get())) {
    const Owned<char*, LLVMDisposeErrorMessage> message(LLVMGetErrorMessage(error));
    context.check(true, LLVMCreateMessage(message.get()));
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

void write_code(const Context& context, LLVMModuleRef module, LLVMTargetMachineRef machine, const std::string& path) {
  LLVMMemoryBufferRef code = nullptr;
  char* message = nullptr;
  const bool has_failed = LLVMTargetMachineEmitToMemoryBuffer(machine, module, LLVMObjectFile, &message, &code);
  const Buffer owner(code);
  context.check(has_failed, message);
  write_file(path, {LLVMGetBufferStart(code), LLVMGetBufferSize(code)});
}

// Writes the first object at `path`, and returns any others.
std::vector<ArchiveMember> write_code_in_parts(const Context& context, const Blueprint& blueprint, LLVMModuleRef module,
                                               LLVMTargetMachineRef machine, const std::string& path) {
  const Target& target = blueprint.module.target;
  std::vector<ArchiveMember> members;
  if (target.system == System::Linux && !blueprint.options.sanitize) {
    for (std::vector<std::string>& functions : choose_parts(module, blueprint.options.name + ".")) {
      const size_t number = members.size() + 1;
      members.push_back({fmt::format("kernels{}.o", number), fmt::format("{}.{}", path, number), std::move(functions)});
    }
  }
  // A context serves one thread, so each part reads the module anew.
  const Buffer bitcode(members.empty() ? nullptr : LLVMWriteBitcodeToMemoryBuffer(module));
  std::vector<Machine> machines;
  for (size_t n = 0; n < members.size(); ++n) machines.push_back(make_machine(context, target, LLVMGetTarget(module)));
  std::vector<std::future<void>> parts;
  auto next_machine = machines.begin();
  for (const ArchiveMember& member : members) {
    parts.push_back(std::async(std::launch::async, [&, own_machine = (next_machine++)->get()] {
      const Context own;
      LLVMModuleRef copy = nullptr;
      own.check(LLVMParseBitcodeInContext2(own.get(), bitcode.get(), &copy));
      const Module owner(copy);
      keep_only(copy, member.symbols);
      run_passes(own, copy, own_machine, kDropUnused);
      write_code(own, copy, own_machine, member.path);
    }));
    leave_out(module, member.symbols);
  }
  if (!members.empty()) run_passes(context, module, machine, kDropUnused);
  write_code(context, module, machine, path);
  for (std::future<void>& part : parts) part.get();
  return members;
}

const char* weights_section(System system) {
  return system == System::MacOs     ? "__TEXT,__ingot_weights"
         : system == System::Windows ? ".rdata$ingot_weights"
                                     : ".rodata.ingot_weights";
}

// LLVM would hold the weights several times over. So it writes an object with a marker and zeros in their place,
// which cost it nothing, and the weights then go straight into the file.
void write_weights(const Context& context, const Blueprint& blueprint, LLVMModuleRef model,
                   LLVMTargetMachineRef machine, const std::string& path) {
  constexpr std::string_view kMarker = "<ingot  weights>";
  const int64_t most_overhead = (1 << 16) + blueprint.weights_alignment();
  const int64_t bytes = blueprint.weights_object_bytes();
  const Module module(LLVMModuleCreateWithNameInContext("weights", context.get()));
  LLVMSetTarget(module.get(), LLVMGetTarget(model));
  LLVMSetDataLayout(module.get(), LLVMGetDataLayoutStr(model));
  LLVMValueRef parts[] = {LLVMConstStringInContext2(context.get(), kMarker.data(), kMarker.size(), true),
                          LLVMConstNull(LLVMArrayType2(LLVMInt8TypeInContext(context.get()), bytes - kMarker.size()))};
  LLVMValueRef value = LLVMConstStructInContext(context.get(), parts, 2, true);
  LLVMValueRef global = LLVMAddGlobal(module.get(), LLVMTypeOf(value), blueprint.weights_symbol().c_str());
  LLVMSetInitializer(global, value);
  LLVMSetGlobalConstant(global, true);
  LLVMSetVisibility(global, LLVMHiddenVisibility);
  LLVMSetAlignment(global, blueprint.weights_alignment());
  LLVMSetSection(global, weights_section(blueprint.module.target.system));

  // A full disk must show here: LLVM would abort.
  OutputFile(path).resize(bytes + most_overhead);
  char* message = nullptr;
  const bool has_failed = LLVMTargetMachineEmitToFile(machine, module.get(), path.c_str(), LLVMObjectFile, &message);
  context.check(has_failed, message);

  const InputFile object(path);
  const size_t offset = object.read(0, std::min(most_overhead, object.size())).find(kMarker);
  INGOT_ASSERT(offset != std::string::npos);
  OutputFile file(path);
  file.write_at(static_cast<int64_t>(offset), std::string(kMarker.size(), '\0'));
  file.write_weights(static_cast<int64_t>(offset), blueprint.module.weights);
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

std::optional<int64_t> loaded_bytes(const std::string& object_path) {
  const std::string bytes = read_file(object_path);
  const Buffer buffer(LLVMCreateMemoryBufferWithMemoryRange(bytes.data(), bytes.size(), "", false));
  const Context context;
  char* message = nullptr;
  const Owned<LLVMBinaryRef, LLVMDisposeBinary> binary(LLVMCreateBinary(buffer.get(), context.get(), &message));
  take_message(message);
  if (!binary || LLVMBinaryGetType(binary.get()) == LLVMBinaryTypeIR) return std::nullopt;

  int64_t total = 0;
  const Owned<LLVMSectionIteratorRef, LLVMDisposeSectionIterator> section(
      LLVMObjectFileCopySectionIterator(binary.get()));
  for (; section && !LLVMObjectFileIsSectionIteratorAtEnd(binary.get(), section.get());
       LLVMMoveToNextSection(section.get())) {
    const char* text = LLVMGetSectionName(section.get());
    const std::string_view name = text != nullptr ? text : "";
    for (const char* prefix : {".text", ".rodata", ".srodata", ".data", ".rdata", ".ARM.ex", "__text", "__const",
                               "__cstring", "__literal", "CODE", "DATA"}) {
      if (name.starts_with(prefix)) total += static_cast<int64_t>(LLVMGetSectionSize(section.get()));
    }
  }
  return total;
}

}  // namespace ingot

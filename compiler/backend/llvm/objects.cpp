#include "compiler/backend/llvm/objects.h"

#include <fmt/core.h>
#include <llvm-c/BitReader.h>
#include <llvm-c/BitWriter.h>

#include <algorithm>
#include <future>

#include "compiler/backend/common/output_file.h"
#include "compiler/backend/llvm/module_parts.h"
#include "compiler/support/error.h"
#include "compiler/support/files.h"

namespace ingot::llvm_session {
namespace {

void write_code(const Context& context, LLVMModuleRef module, LLVMTargetMachineRef machine, const std::string& path) {
  LLVMMemoryBufferRef code = nullptr;
  char* message = nullptr;
  const bool has_failed = LLVMTargetMachineEmitToMemoryBuffer(machine, module, LLVMObjectFile, &message, &code);
  const Buffer owner(code);
  context.check(has_failed, message);
  write_file(path, {LLVMGetBufferStart(code), LLVMGetBufferSize(code)});
}

const char* weights_section(System system) {
  return system == System::MacOs     ? "__TEXT,__ingot_weights"
         : system == System::Windows ? ".rdata$ingot_weights"
                                     : ".rodata.ingot_weights";
}

}  // namespace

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

}  // namespace ingot::llvm_session

#include "tests/backend/toolchains.h"

#include "compiler/backend/common/embedded.h"
#include "compiler/target/targets.h"
#include "tests/common/programs.h"

namespace ingot::test {
namespace {

Command emulator_for(const Target& target) {
  if (is_host(target)) return {};
  switch (target.architecture) {
    case Architecture::X86_64: return {"qemu-x86_64"};
    case Architecture::Aarch64: return {"qemu-aarch64"};
    case Architecture::Riscv64: return {"qemu-riscv64"};
    case Architecture::Wasm32: return {"node", "--no-warnings", program_source("wasi.cjs")};
    default: return {"qemu-arm"};
  }
}

}  // namespace

bool is_configured(Backend backend, const Target& target) {
  if (backend == Backend::Cpp || find_embedded_file("bitcode/" + target.runtime_abi() + "/core")) return true;
  WARN("not tested: INGOT_LLVM_TARGETS leaves out " << target.triple);
  return false;
}

Library write_strictly(const loop::Module& module, const LibraryOptions& options, const TemporaryFolder& folder) {
  const ScopedVariable flags(
      "CXXFLAGS", to_shell_text(concatenate(environment_words("CXXFLAGS"), {"-Wall", "-Wextra", "-Werror"})));
  return write_library(module, options, folder.path());
}

std::string program_source(const std::string& name) { return INGOT_SOURCE_DIR "/tests/backend/programs/" + name; }

std::string run_c_program(const std::string& source, const Target& target, const TemporaryFolder& folder,
                          const Command& flags) {
  Command link = concatenate(c_compiler(target), {"-std=c99", "-pedantic-errors", "-Wall", "-Wextra", "-Werror", "-I.",
                                                  program_source(source), "libmodel.a", "-lm", "-o", "program"});
  if (!is_host(target)) link.push_back("-static");
  require_success(concatenate(link, flags), folder.path());
  return require_success(concatenate(emulator_for(target), {folder / "program"}));
}

}  // namespace ingot::test

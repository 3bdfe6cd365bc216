// The platforms and CPUs that Ingot knows, and how each toolchain names them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "compiler/target/target.h"

namespace ingot {

// From --target and --cpu. An empty triple is the host's, and no CPU is the platform's default. Throws UserError.
Target resolve_target(std::string_view triple, const std::vector<std::string>& cpus);

std::vector<std::string> cpu_names(const Target& target);

// Whether the target's programs run on this machine, given a CPU that is new enough.
bool is_host(const Target& target);

// The command that compiles and links for the target: CC or CXX from the environment, or else the
// usual compiler ("cc", "aarch64-linux-gnu-gcc"). It ends with the flags that select the target.
std::vector<std::string> c_compiler(const Target& target);
std::vector<std::string> cxx_compiler(const Target& target);

// A variable of the environment, split as a shell would.
std::vector<std::string> environment_words(const char* variable);

enum class Architecture : uint8_t { X86_64, Aarch64, Arm, CortexM, Riscv64, Wasm32 };
enum class System : uint8_t { Linux, MacOs, Windows, Wasi, None };

struct Platform {
  // Target::triple, which also names the runtime's bitcode.
  std::string_view triple;
  Architecture architecture;
  System system;
  // Of the GNU cross compilers. Empty where the compiler is Clang.
  std::string_view gnu_prefix;
  // A macro that only compilers for this architecture define.
  std::string_view macro;
};

struct CpuModel {
  std::string_view name;
  Architecture architecture;
  int lanes;
  int registers;
  bool has_fma;
  // Whether it has an instruction that widens float16.
  bool has_f16;
  // 1 to 4 on x86-64, where an instance picks among several; otherwise 0.
  int level;
  std::string_view llvm_cpu;
  std::string_view llvm_features;
  // For GCC and Clang: on x86-64 a function's target attribute, and elsewhere flags.
  std::string_view compiler_options;
};

const Platform& platform_of(const Target& target);
const CpuModel& model_of(const Cpu& cpu);

}  // namespace ingot

// What the compiler knows about a machine. table.inc has the values.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace ingot {

constexpr int64_t kCacheLineBytes = 64;

enum class Architecture : uint8_t { X86_64, Aarch64, Arm, CortexM, Riscv64, Riscv32, Wasm32, Portable };
enum class System : uint8_t { Linux, MacOs, Windows, Wasi, None };

// Instructions that only some CPUs have.
enum Feature : uint32_t {
  kFma = 1 << 0,         // fused multiply-add
  kFloat16 = 1 << 1,     // conversion from float16
  kAvxVnni = 1 << 2,     // x86: vpdpbusd and vpdpwssd, in their AVX encoding
  kAvx512Vnni = 1 << 3,  // x86: the same, in their AVX-512 encoding
  kDotProduct = 1 << 4,  // NEON: sdot and udot
  kDsp = 1 << 5,         // Cortex-M: pairs of 16-bit numbers in a general register, as in smlad
  kHelium = 1 << 6,      // Cortex-M: the M-profile vector extension
  kSoftFloat = 1 << 7,   // floating-point arithmetic is done by library calls
};

// One core's data caches, in the smallest common processors of the kind. 0 where there is none.
struct Caches {
  int64_t l1_bytes = 32 << 10;
  int64_t l2_bytes = 256 << 10;
};

// Figures that guide the choice between ways to compute the same result. A row overrides those that differ.
struct Tuning {
  // The core, as the choice of a tile models it.
  int multiply_add_latency = 4;
  int multiply_adds_per_cycle = 2;
  int loads_per_cycle = 2;
  // Those that a compiler has free for integers and addresses.
  int general_registers = 14;
  // A light loop of at least `least_unrolled_steps` steps takes `unroll` of them in each iteration.
  int unroll = 4;
  int least_unrolled_steps = 32;
  // In arithmetic operations; some fifteen microseconds. With less, moving the operands to a distant core can cost
  // more than a second thread saves.
  int64_t least_parallel_work = 1'500'000;
  // What moving one element between cores costs, in arithmetic operations.
  int64_t work_per_element = 40;
  // Enough to balance a few threads.
  int enough_tasks = 24;
  // The CPU prefetches a contiguous run that is longer than this by itself.
  int64_t predicted_run_bytes = 2048;
  // About what a kernel writes while a cache line comes from another die.
  int64_t write_prefetch_bytes = 6 << 10;
};

struct Cpu {
  // As --cpu takes it.
  std::string name;
  Architecture architecture = Architecture::Portable;
  // Empty if the row serves every platform of its architecture.
  std::string only_for_triple;
  // Of a vector register. 0 without a vector unit.
  int vector_bytes = 0;
  // Vector registers, or else the registers that hold one float.
  int registers = 16;
  uint32_t features = 0;
  Caches caches;
  Tuning tuning;
  // The N of x86-64-vN, and 0 on other architectures.
  int x86_level = 0;
  std::string llvm_cpu;
  std::string llvm_features;
  // For GCC and Clang: a function's target attribute on x86-64, and flags elsewhere.
  std::string compiler_options;

  // Whether it has any of these features.
  bool has(uint32_t wanted) const { return (features & wanted) != 0; }
  // The elements in a vector register, or 1.
  int lanes(int element_bytes = 4) const { return vector_bytes > 0 ? vector_bytes / element_bytes : 1; }
};

struct Platform {
  std::string triple;
  Architecture architecture = Architecture::Portable;
  System system = System::None;
  int pointer_bytes = 8;
  std::string default_cpu;
  // Other spellings of the triple are MACHINE[-VENDOR]-SYSTEM, with a word from each of these lists.
  std::string machine_spellings;
  std::string system_spellings;
  // The INGOT_ABI whose bitcode the LLVM back end links. Empty if that is `triple`.
  std::string abi;
  // Of the GNU cross compilers. Empty where there are none.
  std::string gnu_prefix;
  // A macro that only compilers for this architecture define.
  std::string macro;

  // Without an operating system there are no threads, and memory is scarce.
  bool is_bare_metal() const { return system == System::None; }
  bool uses_clang() const { return gnu_prefix.empty() && architecture != Architecture::Portable; }
  const std::string& runtime_abi() const { return abi.empty() ? triple : abi; }
};

struct Target : Platform {
  // The code is generated once for each. An instance takes the last one that its processor can run.
  std::vector<Cpu> cpus;
};

}  // namespace ingot

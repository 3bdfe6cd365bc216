// All that lowering knows about the machine.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace ingot {

constexpr int64_t kCacheLineBytes = 64;

struct Cpu {
  // As the user gave it: "x86-64-v3", "cortex-m4".
  std::string name;
  // float32 lanes of a vector register; 1 without a vector unit.
  int lanes = 1;
  // Registers that can hold `lanes` floats.
  int registers = 16;
  bool has_fma = false;
};

struct Target {
  std::string triple;
  int pointer_bytes = 8;
  // Without an operating system: no threads, and small alignments.
  bool bare_metal = false;
  // The code is generated once for each. An instance takes the last one that its machine can run.
  std::vector<Cpu> cpus;
};

}  // namespace ingot

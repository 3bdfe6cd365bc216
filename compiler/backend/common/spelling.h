// The few facts about the loop IR that both back ends need in order to spell it.
#pragma once

#include <string>

#include "compiler/loop_ir/types.h"
#include "compiler/target/target.h"

namespace ingot {

// Whether MulAdd is one instruction. A microcontroller has it only for float32.
inline bool fuses(const Target& target, const Cpu& cpu, loop::Scalar scalar) {
  return cpu.has(kFma) && (scalar == loop::Scalar::F32 || !target.is_bare_metal());
}

// Of a Local.
inline int local_alignment(const Cpu& cpu) { return cpu.lanes() > 2 ? 4 * cpu.lanes() : 8; }

// libm's lgamma writes a global, so the runtime has its own.
inline std::string external_name(const std::string& name) {
  return name.starts_with("lgamma") ? "ingot_rt_" + name : name;
}

}  // namespace ingot

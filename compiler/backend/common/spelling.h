// The few facts about the loop IR that both back ends need in order to spell it.
#pragma once

#include <string>

#include "compiler/loop_ir/loop_ir.h"
#include "compiler/target/target.h"

namespace ingot {

constexpr bool is_float(loop::Scalar scalar) { return scalar == loop::Scalar::F32 || scalar == loop::Scalar::F64; }
constexpr bool is_integer(loop::Scalar scalar) { return scalar >= loop::Scalar::I8 && scalar <= loop::Scalar::U64; }
constexpr bool is_signed(loop::Scalar scalar) { return scalar >= loop::Scalar::I8 && scalar <= loop::Scalar::I64; }

constexpr int bit_width(loop::Scalar scalar) {
  constexpr int kBits[] = {8, 1, 8, 16, 32, 64, 8, 16, 32, 64, 32, 64};
  return kBits[static_cast<int>(scalar)];
}

// Whether MulAdd is one instruction. A microcontroller has it only for float32.
inline bool fuses(const Target& target, const Cpu& cpu, loop::Scalar scalar) {
  return cpu.has_fma && (scalar == loop::Scalar::F32 || !target.bare_metal);
}

// Of a Local.
inline int local_alignment(const Cpu& cpu) { return cpu.lanes > 2 ? 4 * cpu.lanes : 8; }

// libm's lgamma writes a global, so the runtime has its own.
inline std::string external_name(const std::string& name) {
  return name.starts_with("lgamma") ? "ingot_rt_" + name : name;
}

}  // namespace ingot

// What lowering makes of a program, as text. No pass runs first.
#pragma once

#include <string>
#include <vector>

#include "compiler/ir/program.h"
#include "compiler/lowering/lower.h"

namespace ingot::test {

struct Machine {
  std::vector<std::string> cpus = {"x86-64-v3"};
  std::string triple = "x86_64-linux-gnu";
  bool optimize_size = false;
};

inline const Machine kCortexM4 = {{"cortex-m4"}, "thumbv7em-none-eabihf"};

// Each begins with a line feed, so that a raw string can start on a line of its own.
std::string plans_of(const ir::Program& program, const Machine& machine = {});
// The loop IR of the first kernel's body.
std::string first_kernel_of(const ir::Program& program, const Machine& machine = {});

}  // namespace ingot::test

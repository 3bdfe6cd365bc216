// From the optimised tensor IR to the loop IR.
#pragma once

#include <functional>
#include <string_view>

#include "compiler/ir/program.h"
#include "compiler/loop_ir/module.h"

namespace ingot {

struct LowerOptions {
  // Small tiles, and no messages or node names.
  bool optimize_size = false;
  bool profile = false;
  // Leaves room around each tensor in the scratch, and tells AddressSanitizer that nothing may touch it.
  bool fences = false;
  // A loop that runs longer fails the call. 0 is no limit.
  int64_t max_iterations = 0;
  // If set, gets the plan of each kernel as text.
  std::function<void(std::string_view)> on_plan;
};

// The program must hold no lists; see passes/optimize.h.
loop::Module lower(const ir::Program& program, const Target& target, const LowerOptions& options);

}  // namespace ingot

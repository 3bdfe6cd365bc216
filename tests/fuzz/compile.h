// For the fuzzers of model files: takes what was imported through the passes and the lowering, which verify their work.
#pragma once

#include "compiler/ir/verifier.h"
#include "compiler/lowering/lower.h"
#include "compiler/passes/optimize.h"

namespace ingot {

inline void compile_to_loops(ir::Program program) {
  static const OptimizeOptions options;
  ir::verify(program);
  optimize(program, options, [](std::string_view) {});
  ir::verify(program);
  lower(program, options.target, {});
}

}  // namespace ingot

// The passes, in order.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <string_view>

#include "compiler/ir/program.h"
#include "compiler/support/function_ref.h"
#include "compiler/target/targets.h"

namespace ingot {

struct OptimizeOptions {
  // What large matrices are stored as: F32, F16 or I8.
  DType weights = DType::F32;
  // Leaves out what buys speed with scratch memory.
  bool favours_memory = false;
  // False where iterations are limited: a loop that is not the user's must not fail a call.
  bool may_add_loops = true;
  bool uses_winograd = true;
  // 2 or 4 uses that form of it wherever it applies. 0 leaves the choice to its cost model.
  int64_t winograd_size = 0;
  // Bands for a smaller cache would have a row or two, and cost more than they save.
  int64_t least_band_cache_bytes = 1 << 20;
  // Names of passes. A program is right without any of them but lists_to_buffers.
  std::set<std::string, std::less<>> left_out = {};
  // For the passes in tune/. They tune for its last CPU, which is the best.
  Target target = resolve_target("", {});
  // If set, it is given the program once each layer is one kernel, to turn those into integers. It returns the nodes
  // whose layers it leaves in float, which `weights` then spares too.
  std::function<std::vector<std::string>(ir::Program&)> quantize = {};
};

// Leaves a program that lower() accepts. `after_pass` is told each pass's name, for --dump-ir and progress.
void optimize(ir::Program& program, const OptimizeOptions& options,
              FunctionRef<void(std::string_view pass)> after_pass);

}  // namespace ingot

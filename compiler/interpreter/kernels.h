// Runs the runtime's kernels at compile time.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "compiler/support/array.h"

namespace ingot {

struct KernelResult {
  DType dtype;
  // -1 for a size that the kernel sets.
  Ints shape;
};

// `state`, if not null, is read and replaced. Throws CallFailure.
std::vector<Array> run_kernel(std::string_view name, const std::vector<Array>& operands,
                              const std::vector<KernelResult>& results, Array* state, const std::string& origin);

}  // namespace ingot

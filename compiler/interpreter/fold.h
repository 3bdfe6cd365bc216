// Constant folding.
#pragma once

#include <optional>
#include <vector>

#include "compiler/ir/program.h"

namespace ingot {

// The ir::Folder. It declines an op that fails, which then fails at run time, and one whose results would be much
// larger than its inputs.
std::optional<std::vector<Array>> fold_op(const ir::Op& op);

// The contents of a tensor that depends on constants alone, even if folding found it too large.
std::optional<Array> evaluate_constant(const ir::Value* tensor);

}  // namespace ingot

// Regular expressions in RE2's syntax, compiled to the programs that runtime/kernels/regex.h runs.
#pragma once

#include "compiler/tensor/checker.h"

namespace ingot::tensor {

// The program, as a constant. It records the groups up to `last_used_group`. Refuses a pattern that is not valid.
ir::Value* compile_regex(Checker& checker, const std::string& pattern, int last_used_group, bool must_reach_end);

}  // namespace ingot::tensor

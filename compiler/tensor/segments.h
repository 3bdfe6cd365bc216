// Reductions over segments whose rows may lie anywhere.
#pragma once

#include "compiler/tensor/checker.h"

namespace ingot::tensor {

// `ids` has a segment below `count` for each position along the first axes of `data`. A negative one is skipped.
// The maximum of an empty segment is the lowest finite number, and its minimum the highest.
ir::Value* reduce_segments(Checker& checker, ir::Reducer reducer, ir::Value* data, ir::Value* ids,
                           const ir::Expr& count);

}  // namespace ingot::tensor

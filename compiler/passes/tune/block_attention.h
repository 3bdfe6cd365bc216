// Attention's scores are far larger than what goes in and comes out. This pass runs the kernels from the scores to
// their product with the values in one loop, over blocks of heads and queries that fit the cache. So the whole matrix
// of scores never exists. It applies to any product whose large operand is made row by row.
// A block leaves out the last keys if a mask removes them for all its queries (masked_keys.h).
// Weak spot: a row of scores is never cut.
#pragma once

#include "compiler/ir/program.h"

namespace ingot::passes {

// A block's scores take about `block_bytes`.
void block_attention(ir::Program& program, int64_t block_bytes);

}  // namespace ingot::passes

// Computes a group of layers in bands of rows, so that the large tensors between them stay in the cache. Such a
// group is an inverted residual block, or the last stage of a vocoder. Rows that two bands share are computed twice,
// so it is done only where that costs little. band_layers.h does the like to save memory.
// Weak spot: only a tensor's first two sizes may be free.
#pragma once

#include "compiler/ir/program.h"

namespace ingot::passes {

void band_for_cache(ir::Program& program, int64_t cache_bytes, int lanes);

}  // namespace ingot::passes

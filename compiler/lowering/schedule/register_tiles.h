// Plans for products, convolutions, pooling and any other reduction whose results make vectors.
//
// A tile keeps rows x vectors accumulators in registers through the reduction, so each load serves many multiply-adds.
// A kernel with several reductions, such as the gates of an LSTM, runs them all for one tile, and then its epilogue.
#pragma once

#include "compiler/lowering/schedule/plan_context.h"

namespace ingot::lowering {

// Empty for any other kernel, which is then unchanged.
std::optional<RegisterTiles> plan_register_tiles(Kernel& kernel, const PlanContext& context);

}  // namespace ingot::lowering

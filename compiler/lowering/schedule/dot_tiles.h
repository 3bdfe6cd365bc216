// Plans for products with too few columns to fill a vector, such as the last convolution of a network that makes an
// image. Their vectors lie along the reduction, and a tile of several rows shares each load of the weights.
#pragma once

#include "compiler/lowering/schedule/plan_context.h"

namespace ingot::lowering {

// Empty for any other kernel, which is then unchanged.
std::optional<DotTiles> plan_dot_tiles(Kernel& kernel, const PlanContext& context);

}  // namespace ingot::lowering

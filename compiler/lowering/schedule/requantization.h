// Rewrites the fixed-point scaling that ends an integer kernel into fewer instructions, with the same results.
//
// In general `round_shift` must take the bits it drops apart, because adding half first could overflow. The ranges of
// sums and of constants nearly always rule that out. Then it is an addition, which also takes in the zero point, and
// a shift. Negative halves need one more step, unless a ReLU discards them.
#pragma once

#include "compiler/lowering/schedule/plan_context.h"

namespace ingot::lowering {

void simplify_requantization(Kernel& kernel, const PlanContext& context);

}  // namespace ingot::lowering

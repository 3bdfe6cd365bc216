// Plans for the kernels that get no tile.
#pragma once

#include "compiler/lowering/schedule/plan_context.h"

namespace ingot::lowering {

// Empty unless the kernel only transposes 32-bit elements.
std::optional<Transpose> plan_transpose(const Kernel& kernel, const PlanContext& context);

// Suits any kernel: vectors along the last axis where that pays, and else scalars.
PlainLoops plan_plain_loops(Kernel& kernel, const PlanContext& context);

}  // namespace ingot::lowering

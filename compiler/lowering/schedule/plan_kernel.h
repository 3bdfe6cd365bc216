// Chooses a kernel's plan.
#pragma once

#include "compiler/lowering/schedule/plan_context.h"

namespace ingot::lowering {

// Also rewrites the kernel to suit the plan: it orders the axes, and reads weights from packed copies.
// `context.uses_threads` says whether the library can use threads at all.
KernelPlan plan_kernel(Kernel& kernel, PlanContext context);

}  // namespace ingot::lowering

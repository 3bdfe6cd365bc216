#include "compiler/lowering/schedule/plan_context.h"

#include <algorithm>

#include "compiler/ir/axes.h"
#include "compiler/ir/estimate.h"
#include "compiler/lowering/schedule/vector_forms.h"

namespace ingot::lowering {

Exprs OuterLoops::task_extents() const {
  Exprs shared;
  for (int axis = 0; axis < task_axes; ++axis) shared.push_back(maximum(extents[axis], 0));
  return shared;
}

OuterLoops PlanContext::outer_loops(Exprs extents, int64_t grain) const {
  OuterLoops loops{std::move(extents), uses_threads ? 1 : 0};
  while (uses_threads && loops.task_axes < loops.extents.size() &&
         estimate_count(loops.task_extents(), 1) < cpu.tuning.enough_tasks &&
         product(axes_from(loops.extents, loops.task_axes)).range().high > grain) {
    ++loops.task_axes;
  }
  return loops;
}

int PlanContext::lanes_for(const Expr& extent) const {
  constexpr int kFewestLanes = 4;
  int lanes = cpu.lanes();
  while (lanes > kFewestLanes && extent.range().high <= lanes / 2) lanes /= 2;
  return lanes;
}

Vectors PlanContext::vectors_for(const Expr& extent, const Exprs& exprs, const Expr& axis) const {
  constexpr int kLeastVectorBytes = 16;
  const int needed = lane_bytes_needed(exprs, axis);
  // Narrow lanes are never partly filled.
  int lanes = cpu.lanes(needed);
  while (lanes > extent.as_int().value_or(0)) lanes /= 2;
  const int lane_bytes = lanes == 0 ? 4 : std::max(needed, kLeastVectorBytes / lanes);
  return lane_bytes < 4 ? Vectors{lanes, lane_bytes} : Vectors{lanes_for(extent)};
}

}  // namespace ingot::lowering

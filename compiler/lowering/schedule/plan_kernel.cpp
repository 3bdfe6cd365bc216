#include "compiler/lowering/schedule/plan_kernel.h"

#include <algorithm>

#include "compiler/ir/estimate.h"
#include "compiler/ir/reductions.h"
#include "compiler/lowering/schedule/dot_tiles.h"
#include "compiler/lowering/schedule/integer_tiles.h"
#include "compiler/lowering/schedule/plain_loops.h"
#include "compiler/lowering/schedule/register_tiles.h"
#include "compiler/lowering/schedule/requantization.h"

namespace ingot::lowering {
namespace {

// One rounding fewer can move a number across an integer, and so pick another element.
bool rounds_to_integers(const Kernel& kernel) {
  return !collect(kernel.body.exprs(), [](const Expr& expr) {
            return (expr.kind() >= ExprKind::Floor && expr.kind() <= ExprKind::Round) ||
                   (expr.is(ExprKind::Cast) && is_integer(expr.dtype()) && is_float(expr.arg(0).dtype()));
          }).empty();
}

// How many weights its reductions read. That may be a part of a matrix, whose other rows were hoisted.
int64_t weight_count(const Kernel& kernel) {
  double count = 0;
  for (const Expr& reduction : kernel.reductions()) {
    const Exprs axes = join_axes({indices(kernel.domain), reduced_axes(reduction)});
    for (const Expr& read : collect({reduction}, ExprKind::Load)) {
      const Array* weights = kernel.constant_behind(read);
      if (!weights) continue;
      Shape reach;
      for (const Expr& axis : axes) {
        if (uses_axis(read, axis)) reach.push_back(axis.arg(0).is_uniform() ? axis.arg(0) : Expr(1));
      }
      count += std::min(estimate_count(reach, 1), static_cast<double>(weights->size()));
    }
  }
  return static_cast<int64_t>(count);
}

// Arithmetic, and the cost of moving results and weights. Weights are only read, which costs a quarter.
Expr total_work(const Kernel& kernel, const Tuning& tuning) {
  return kernel.work() + (product(kernel.domain) + weight_count(kernel) / 4) * tuning.work_per_element;
}

Expr task_count(const OuterLoops& loops) { return product(loops.task_extents()); }
Expr task_count(const auto& plan) { return task_count(plan.loops); }

template <typename Tiles>
  requires requires(Tiles plan) { plan.one_row_nest; }
Expr task_count(const Tiles& plan) {
  const Expr count = task_count(plan.nest);
  return plan.one_row_nest ? select(equal(plan.nest.rows, 1), task_count(*plan.one_row_nest), count) : count;
}

decltype(KernelPlan::loops) plan_loops(Kernel& kernel, const PlanContext& context) {
  // Integer tiles and dot tiles may finish a position twice.
  if (!kernel.is_in_place) {
    if (auto plan = plan_integer_tiles(kernel, context)) return *plan;
    simplify_requantization(kernel, context);
    if (auto plan = plan_dot_tiles(kernel, context)) return *plan;
  }
  if (auto plan = plan_register_tiles(kernel, context)) return *plan;
  if (auto plan = plan_transpose(kernel, context)) return *plan;
  return plan_plain_loops(kernel, context);
}

}  // namespace

KernelPlan plan_kernel(Kernel& kernel, PlanContext context) {
  const Tuning& tuning = context.cpu.tuning;
  KernelPlan plan;
  plan.fuses_multiply_add = !rounds_to_integers(kernel);
  const Expr work = total_work(kernel, tuning);
  // Free sizes are guessed high here, because each call tests its own work again.
  context.uses_threads &=
      !kernel.is_ordered && !kernel.domain.empty() && estimate(work, 8 * kTypicalSize) >= tuning.least_parallel_work;
  // On a microcontroller an integer tile takes every register, so unrolling it would only add spills and code.
  const Exprs sums = collect(kernel.body.exprs(), is_product);
  plan.keeps_loops = context.is_small_core() && !sums.empty() && is_integer(sums[0].dtype());
  plan.loops = plan_loops(kernel, context);
  if (context.uses_threads) {
    const Expr tasks = std::visit([](const auto& loops) { return task_count(loops); }, plan.loops);
    plan.threading = {work, tuning.least_parallel_work, tasks};
  }
  return plan;
}

}  // namespace ingot::lowering

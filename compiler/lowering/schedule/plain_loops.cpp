#include "compiler/lowering/schedule/plain_loops.h"

#include <algorithm>

#include "compiler/ir/estimate.h"
#include "compiler/ir/reductions.h"
#include "compiler/lowering/schedule/double_vectors.h"
#include "compiler/lowering/schedule/half_vectors.h"
#include "compiler/lowering/schedule/sum_blocks.h"
#include "compiler/lowering/schedule/vector_forms.h"

namespace ingot::lowering {
namespace {

// A kernel with one axis is cut into tasks of this many elements.
constexpr int64_t kTaskElements = 2048;
// So few elements take less time than it takes to find a task's position.
constexpr int64_t kTaskGrain = 128;

bool can_use_vectors(const Kernel& kernel, int lanes) {
  if (kernel.domain.empty() || lanes == 1 || kernel.domain.back().range().high < 4) return false;
  const Expr column = kernel.column();
  if (!stores_vectors(kernel.body, column)) return false;
  const Exprs elements = kernel.body.elements();
  const Store& first = kernel.body.stores[0];
  // A lane may read its own place in the target, or a whole number of rows away, but not what its neighbour writes.
  for (const Expr& read : collect(kernel.body.exprs(), ExprKind::Load)) {
    if (!kernel.is_ordered || read.value() != first.target) continue;
    const Range distance = (first.offset - read.arg(0)).range();
    if (!contains(read, column) || (distance.high > 0 && distance.low < lanes)) return false;
  }
  for (const Expr& read : collect(collect(elements, ExprKind::Reduce), ExprKind::Load)) {
    if (!read.is_uniform() && !is_zero_or_one(stride_along(read.arg(0), column))) return false;
  }
  return suits_vectors(elements, column);
}

// A scalar loop of `count` steps over `exprs` is unrolled if much of its time would go to its own instructions.
int unroll_factor(const Expr& count, const Exprs& exprs, const PlanContext& context) {
  constexpr int kMostOperations = 16;
  int operations = 0;
  visit(exprs, [&](const Expr& expr) {
    if (expr.is_uniform() || expr.is(ExprKind::Index) || expr.is(ExprKind::Inner)) return false;
    operations += expr.is(ExprKind::Reduce) || is_math_function(expr.kind()) ? kMostOperations : 1;
    return true;
  });
  const Tuning& tuning = context.cpu.tuning;
  const bool is_light = operations <= kMostOperations && count.range().high >= tuning.least_unrolled_steps;
  return is_light && context.has_fast_vectors() ? tuning.unroll : 1;
}

// `makes_vectors` says that each lane is a result of its own.
PlainReduction plan_reduction(const Expr& reduction, bool makes_vectors, const PlanContext& context) {
  // A larger term has enough independent work of its own.
  constexpr int kLightTerm = 60;
  const Exprs axes = reduced_axes(reduction);
  const Expr& term = reduction.arg(0);
  const int lanes = context.cpu.lanes();
  const bool is_rectangular =
      std::all_of(axes.begin(), axes.end(), [](const Expr& k) { return k.arg(0).inner_mask() == 0; });
  if (is_rectangular && lanes > 1 && is_vector_type(term.dtype()) && term.dtype() != DType::Bool) {
    for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
      const int64_t length = estimate(axis->arg(0));
      if (2 * length <= lanes || !suits_vectors({term}, *axis)) continue;
      const int latency = context.cpu.tuning.multiply_add_latency;
      const bool is_long = length >= 2 * latency * lanes && reduction.weight() < kLightTerm && !context.favours_size;
      const int accumulators = is_long ? latency : 1;
      const int ways = makes_vectors ? 1 : static_cast<int>(std::min<int64_t>(length, int64_t{lanes} * accumulators));
      return {reduction, block_steps(reduction, kSumBlocks, ways), axis->number(), lanes, accumulators};
    }
  }
  return {.reduction = reduction,
          .block_steps = block_steps(reduction, kSumBlocks),
          .unroll = axes.size() == 1 ? unroll_factor(axes[0].arg(0), {term}, context) : 1};
}

}  // namespace

std::optional<Transpose> plan_transpose(const Kernel& kernel, const PlanContext& context) {
  const int lanes = context.cpu.lanes();
  if (kernel.is_ordered || kernel.domain.size() < 2 || kernel.body.stores.size() != 1 || lanes == 1) return {};
  const Store& store = kernel.body.stores[0];
  const Expr& read = store.element;
  const Exprs axes = indices(kernel.domain);
  if (!read.is(ExprKind::Load) || read.is_uniform() || byte_size(read.dtype()) != 4) return {};
  const auto reads_along = [&](const Expr& axis) { return stride_along(read.arg(0), axis).is_one(); };
  const auto found = std::find_if(axes.begin(), axes.end() - 1, reads_along);
  if (estimate(kernel.domain.back()) < lanes || !stride_along(store.offset, axes.back()).is_one() ||
      reads_along(axes.back()) || found == axes.end() - 1) {
    return {};
  }
  Transpose plan{.axis = static_cast<int>(found - axes.begin()), .lanes = lanes, .strip_columns = 2 * lanes};
  Exprs extents = with_axis(kernel.domain, plan.axis, 1);
  extents.back() = ceil_div(kernel.domain.back(), plan.strip_columns);
  plan.loops = context.outer_loops(extents);
  return plan;
}

PlainLoops plan_plain_loops(Kernel& kernel, const PlanContext& context) {
  if (context.has_fast_vectors()) kernel.body = with_wide_halves(kernel.body);
  PlainLoops plan;
  const int double_lanes = kernel.reductions().empty() ? lanes_for_double_body(kernel, context.cpu) : 1;
  const bool has_vectors = double_lanes > 1 || can_use_vectors(kernel, context.cpu.lanes());
  for (const Expr& reduction : kernel.reductions())
    plan.reductions.push_back(plan_reduction(reduction, has_vectors && uses_axis(reduction, kernel.column()), context));
  const int64_t grain = plan.reductions.empty() ? kTaskGrain : 1;
  if (!has_vectors && !kernel.domain.empty())
    plan.unroll = unroll_factor(kernel.domain.back(), kernel.body.exprs(), context);
  if (!has_vectors && plan.unroll == 1) {
    plan.loops = context.outer_loops(kernel.domain, grain);
    return plan;
  }
  const Expr& length = kernel.domain.back();
  if (context.uses_threads && kernel.domain.size() == 1) plan.piece_length = kTaskElements;
  Exprs extents = kernel.domain;
  extents.back() = plan.piece_length ? ceil_div(length, plan.piece_length) : Expr(1);
  plan.loops = context.outer_loops(extents, std::max<int64_t>(1, grain / std::max<int64_t>(1, estimate(length))));
  if (has_vectors) {
    plan.may_overlap = !kernel.is_ordered && !kernel.is_in_place;
    const bool has_whole_vectors = plan.may_overlap && plan.piece_length == 0;
    plan.vectors = has_whole_vectors ? context.vectors_for(length, kernel.body.elements(), kernel.column())
                                     : Vectors{context.lanes_for(plan.piece_length ? Expr(plan.piece_length) : length)};
    if (double_lanes > 1) plan.vectors = {double_lanes};
  }
  return plan;
}

}  // namespace ingot::lowering

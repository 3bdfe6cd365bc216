#include "compiler/lowering/schedule/row_copies.h"

#include <algorithm>
#include <bit>

#include "compiler/ir/reductions.h"
#include "compiler/lowering/schedule/vector_forms.h"

namespace ingot::lowering {
namespace {

// From this length on, if it also fills a vector, a run hides the cost of its loop and of its test for padding.
constexpr int64_t kLongRun = 16;

RowCopy plan_copy(const Exprs& axes, const Expr& element, const PlanContext& context) {
  // Written as a reduction, to have contiguous axes joined.
  const Expr joined = join_reduced_axes(Expr::make(ExprKind::Reduce, element.dtype(), join_axes({{element}, axes})));
  RowCopy copy = joined.is(ExprKind::Reduce) ? RowCopy{reduced_axes(joined), joined.arg(0)} : RowCopy{axes, element};
  const Expr& run = copy.axes.back();
  copy.is_guard_per_run = copy.element.is(ExprKind::When) && !uses_axis(copy.element.arg(0), run);
  const Expr copied = copy.is_guard_per_run ? copy.element.arg(1) : copy.element;
  const int64_t length = *run.arg(0).as_int();
  if (context.cpu.lanes() > 1 && length >= 4 && !copied.is(ExprKind::When) && suits_vectors({copied}, run)) {
    copy.vectors = context.vectors_for(length, {copied}, run);
    while (copy.vectors.lanes > length) copy.vectors.lanes /= 2;
  } else if (!context.favours_size && !copied.is(ExprKind::When)) {
    copy.unroll = static_cast<int>(length <= kLongRun ? length : kLongRun / 2);
  }
  return copy;
}

// Whether `guard` holds at every position of the axes. Null unless the first and the last position settle that.
Expr holds_throughout(const Expr& guard, const Exprs& axes) {
  Expr first = guard;
  Expr last = guard;
  for (const Expr& test : flatten(guard, ExprKind::And)) {
    if (std::popcount(test.inner_mask()) > 1) return {};
  }
  for (const Expr& axis : axes) {
    if (!is_convex(guard, axis)) return {};
    first = replace(first, axis, 0);
    last = replace(last, axis, axis.arg(0) - 1);
  }
  return first & last;
}

}  // namespace

RowBuffer plan_row_buffer(const Exprs& axes, const Expr& element, int64_t length, const PlanContext& context) {
  RowBuffer buffer{length, plan_copy(axes, element, context)};
  const int64_t long_run = std::max<int64_t>(kLongRun, context.cpu.vector_bytes);
  const bool has_long_runs =
      buffer.anywhere.is_guard_per_run && *buffer.anywhere.axes.back().arg(0).as_int() >= long_run;
  if (!element.is(ExprKind::When) || has_long_runs || context.favours_size) return buffer;
  buffer.is_interior = holds_throughout(element.arg(0), axes);
  if (buffer.is_interior) buffer.interior = plan_copy(axes, element.arg(1), context);
  return buffer;
}

}  // namespace ingot::lowering

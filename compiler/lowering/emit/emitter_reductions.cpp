// Reductions outside a register tile.
#include <algorithm>

#include "compiler/ir/reductions.h"
#include "compiler/lowering/emit/blocked_sum.h"
#include "compiler/lowering/emit/lower_operator.h"

namespace ingot::lowering {

Exprs Emitter::at_step(const Exprs& exprs, const Expr& axis, const Expr& k) {
  return transform(exprs, [&](const Expr& expr, auto) {
    return expr.inner_mask() == 0 ? expr : expr.is(ExprKind::Inner) && expr.number() == axis.number() ? k : Expr();
  });
}

void Emitter::for_inner(const Exprs& axes, const Exprs& exprs, FunctionRef<void(const Exprs&)> body) {
  if (axes.empty()) return body(exprs);
  for_range("k", 0, axes[0].arg(0), [&](const Expr& k) {
    Exprs rest = at_step(axes_from(axes, 1), axes[0], k);
    std::erase(rest, Expr(0));
    for_inner(rest, at_step(exprs, axes[0], k), body);
  });
}

void Emitter::accumulate(Reducer reducer, const loop::Expr& total, const Expr& term) {
  const auto operand = [&](const Expr& expr) {
    return code.temporary(spread(emit(expr), expr.dtype(), total->type.lanes));
  };
  if (reducer == Reducer::Sum && is_float(term.dtype()) && term.is(ExprKind::Mul)) {
    const loop::Expr a = operand(term.arg(0));
    code.assign(total, loop::mul_add(a, operand(term.arg(1)), total));
  } else {
    code.assign(total, lower_combine(reducer, term.dtype(), total, operand(term)));
  }
}

void Emitter::follow(const PlainReduction& plan, const Expr& placed) {
  if (placed.is(ExprKind::Reduce)) reduction_plans_[placed] = plan;
}

PlainReduction Emitter::plan_of(const Expr& reduction) const {
  const auto found = reduction_plans_.find(reduction);
  return found == reduction_plans_.end() ? PlainReduction{reduction} : found->second;
}

loop::Expr Emitter::emit_reduction_across_lanes(const Expr& reduction, const Expr& axis, const PlainReduction& plan) {
  const auto reducer = reducer_of(reduction);
  const DType dtype = reduction.dtype();
  const Expr& extent = axis.arg(0);
  const int width = plan.lanes;
  const int chains = plan.accumulators;
  const loop::Expr identity = spread(emit(reducer_identity(reducer, dtype)), dtype, width);
  std::vector<loop::Expr> totals;
  for (int chain = 0; chain < chains; ++chain) totals.push_back(code.declare("total", identity));

  BlockedSum blocks(*this, totals, plan.block_steps);
  Exprs outer = reduced_axes(reduction);
  std::erase(outer, axis);
  for_inner(outer, {reduction.arg(0)}, [&](const Exprs& term) {
    const auto add_vector = [&](int chain, const Expr& v) {
      with_lanes({width}, [&](const Expr& lane) {
        accumulate(reducer, totals[chain], replace(term[0], axis, v * width + lane));
      });
    };
    const Expr whole = maximum(extent, 0) / width;
    const Expr groups = whole / chains;
    if (!groups.is_zero()) {
      blocks.for_ranges(groups, 1, [&](const Expr& begin, const Expr& end) {
        for_range("k", begin, end, [&](const Expr& group) {
          for (int chain = 0; chain < chains; ++chain) add_vector(chain, group * chains + chain);
        });
      });
    }
    // What is left of each row goes to the first accumulator.
    if (!outer.empty() && !(extent % (width * chains)).is_zero()) blocks.reserve(chains);
    for_range("k", groups * chains, whole, [&](const Expr& v) { add_vector(0, v); });
    const Expr rest = maximum(extent, 0) % width;
    branch(
        less(0, rest),
        [&] {
          with_lanes({width, rest}, [&](const Expr& lane) {
            const Expr element = replace(term[0], axis, whole * width + lane);
            accumulate(reducer, totals[0], select(less(lane, rest), element, reducer_identity(reducer, dtype)));
          });
        },
        [] {});
  });
  blocks.finish();

  while (totals.size() > 1) {
    const size_t kept = (totals.size() + 1) / 2;
    for (size_t i = kept; i < totals.size(); ++i)
      totals[i - kept] = code.temporary(lower_combine(reducer, dtype, totals[i - kept], totals[i]));
    totals.resize(kept);
  }
  return loop::convert(loop::register_scalar(dtype), combine_lanes(reducer, dtype, totals[0]));
}

loop::Expr Emitter::combine_lanes(Reducer reducer, DType dtype, loop::Expr total) {
  for (int distance = total->type.lanes / 2; distance > 0; distance /= 2) {
    const loop::Expr swapped = code.temporary(loop::node(loop::Op::Swap, total->type, {total}, distance));
    total = code.temporary(lower_combine(reducer, dtype, total, swapped));
  }
  return loop::node(loop::Op::Lane, {total->type.scalar}, {total}, 0);
}

loop::Expr Emitter::emit_reduction(const Expr& reduction) {
  const Exprs axes = reduced_axes(reduction);
  const Expr& term = reduction.arg(0);
  const bool is_vector = reduction.index_mask() != 0;
  const PlainReduction plan = plan_of(reduction);
  for (const Expr& axis : axes) {
    if (!is_vector && axis.number() == plan.vector_axis) return emit_reduction_across_lanes(reduction, axis, plan);
  }
  const auto reducer = reducer_of(reduction);
  const loop::Expr identity = emit(reducer_identity(reducer, term.dtype()));
  loop::Expr total = code.declare("total", spread(identity, term.dtype(), is_vector ? lanes_.width : 1));
  BlockedSum blocks(*this, {total}, plan.block_steps);
  if (!is_vector && plan.unroll > 1) {
    blocks.for_ranges(axes[0].arg(0), 1, [&](const Expr& begin, const Expr& end) {
      for_unrolled("k", end - begin, plan.unroll,
                   [&](const Expr& k) { accumulate(reducer, total, replace(term, axes[0], begin + k)); });
    });
  } else {
    blocks.for_inner(axes, {term}, 1, [&](const Exprs& terms) { accumulate(reducer, total, terms[0]); });
  }
  blocks.finish();
  return reducer <= Reducer::Product ? wrapped(term.dtype(), total) : total;
}

}  // namespace ingot::lowering

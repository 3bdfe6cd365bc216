#include "compiler/lowering/emit/tile_loop.h"

#include <algorithm>

#include "compiler/lowering/emit/blocked_sum.h"

namespace ingot::lowering {
namespace {

// The tests that padding puts on a term, if the term adds nothing where they fail.
Exprs padding_tests(Reducer reducer, const Expr& term) {
  const bool has_factors = reducer == Reducer::Sum && term.is(ExprKind::Mul);
  for (const Expr& factor : has_factors ? term.args() : Exprs{term}) {
    if (factor.is(ExprKind::When) && factor.arg(2) == reducer_identity(reducer, term.dtype()))
      return flatten(factor.arg(0), ExprKind::And);
  }
  return {};
}

// The factors are sign-extended halves. With the high halves of one made zero, a Dot gives just their product.
void add_product_of_halves(Emitter& emitter, const loop::Expr& total, const Expr& term, const Value* masked_operand) {
  const int side = mentions({term.arg(0)}, [&](const Value* value) { return value == masked_operand; }) ? 0 : 1;
  const loop::Expr other = emitter.code.temporary(emitter.emit_wide(term.arg(1 - side)));
  const loop::Expr masked = emitter.emit_wide(term.arg(side) & 0xffff);
  emitter.code.assign(total, loop::dot(loop::DotFormat::Halves, total, other, masked));
}

// `terms` has equally many for each accumulator. The step is skipped where all of them are in the padding.
void emit_step(Emitter& emitter, const TileLoop& tile, const ReductionLoop& plan, const Exprs& terms,
               const std::vector<loop::Expr>& totals) {
  Exprs shared = padding_tests(tile.reducer, terms[0]);
  for (const Expr& term : terms) {
    const Exprs tests = padding_tests(tile.reducer, term);
    std::erase_if(shared, [&](const Expr& test) {
      return test.index_mask() != 0 || std::find(tests.begin(), tests.end(), test) == tests.end();
    });
  }
  Exprs inside = terms;
  Expr is_inside = boolean(true);
  for (const Expr& test : shared) {
    inside = replace_all(inside, test, boolean(true));
    is_inside = is_inside & test;
  }
  const size_t vectors = tile.lane_counts.size();
  const size_t rows = totals.size() / vectors;
  const size_t taps = terms.size() / totals.size();
  const auto accumulate = [&] {
    for (size_t n = 0; n < totals.size(); ++n) {
      // The operands of the shorter side are the ones that stay in registers.
      const size_t total = rows >= vectors ? n : n % rows * vectors + n / rows;
      emitter.with_lanes({tile.lanes, tile.lane_counts[total % vectors]}, [&](const Expr&) {
        for (size_t k = 0; k < taps; ++k) {
          const Expr& term = inside[total * taps + k];
          plan.masked_operand&& term.is(ExprKind::Mul)
              ? add_product_of_halves(emitter, totals[total], term, plan.masked_operand)
              : emitter.accumulate(tile.reducer, totals[total], term);
        }
      });
    }
  };
  emitter.branch(is_inside, accumulate, [] {});
}

}  // namespace

std::vector<loop::Expr> emit_tile_loop(Emitter& emitter, TileLoop tile, const ReductionLoop& plan) {
  const loop::Expr identity =
      loop::splat(emitter.emit(reducer_identity(tile.reducer, tile.terms[0].dtype())), tile.lanes);
  std::vector<loop::Expr> totals;
  for (size_t i = 0; i < tile.terms.size(); ++i) totals.push_back(emitter.code.declare("total", identity));

  const Expr last = tile.axes.back();
  const int64_t depth = last.arg(0).as_int().value_or(0);
  // The terms of each step of an iteration, then the reads ahead.
  Exprs exprs;
  int steps_in_a_read = 1;
  auto step_size = std::ssize(tile.terms);
  if (plan.unroll == ReductionLoop::Unroll::Taps) {
    tile.axes.pop_back();
    for (const Expr& term : tile.terms) {
      for (int64_t tap = 0; tap < depth; ++tap) exprs.push_back(replace(term, last, tap));
    }
    step_size *= depth;
    tile.reads_ahead.clear();
  } else if (plan.unroll == ReductionLoop::Unroll::Steps) {
    const Expr first = (tile.axes.back() = rebuild(last, {depth / plan.steps})) * plan.steps;
    for (int64_t step = 0; step < plan.steps; ++step) {
      for (const Expr& term : replace_all(tile.terms, last, first + step)) exprs.push_back(term);
    }
    // Packed words serve all the steps.
    if (std::ranges::none_of(tile.reads_ahead, [&](const Expr& read) { return uses_axis(read, last); }))
      steps_in_a_read = plan.steps;
    tile.reads_ahead = replace_all(tile.reads_ahead, last, first);
    if (depth == plan.steps) tile.axes.pop_back();
  } else {
    exprs = tile.terms;
  }
  const int64_t steps_each = std::ssize(exprs) / std::ssize(tile.terms);
  exprs.insert(exprs.end(), tile.reads_ahead.begin(), tile.reads_ahead.end());

  emitter.prepare_indices(exprs);
  BlockedSum blocks(emitter, totals, plan.block_steps);
  blocks.for_inner(tile.axes, exprs, steps_each, [&](const Exprs& now) {
    const auto ahead = now.end() - std::ssize(tile.reads_ahead);
    const int64_t steps = (ahead - now.begin()) / step_size;
    for (auto read = ahead; read != now.end(); ++read)
      emitter.prefetch(*read, steps / steps_in_a_read * tile.elements_ahead, tile.prefetches_for);
    for (auto step = now.begin(); step != ahead; step += step_size)
      emit_step(emitter, tile, plan, {step, step + step_size}, totals);
  });
  blocks.finish();
  return totals;
}

}  // namespace ingot::lowering

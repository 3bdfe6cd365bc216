// Plain loops, transposes, and the stores that end every kernel.
#include "compiler/lowering/emit/kernel_loops.h"

#include <algorithm>

namespace ingot::lowering {
namespace {

// The length of the piece of a row that begins at `start`.
Expr piece_length(Emitter& emitter, const Expr& row_length, const Expr& start, int64_t longest) {
  return emitter.symbol(emitter.emit(minimum(row_length - start, longest)), {1, longest});
}

}  // namespace

void emit_body(Emitter& emitter, const KernelBody& body) {
  const auto store_all = [&] {
    std::vector<loop::Expr> elements;
    for (const Store& store : body.stores)
      elements.push_back(store.offset.index_mask() != 0 ? emitter.emit_wide(store.element)
                                                        : emitter.emit(store.element));
    for (size_t i = 0; i < elements.size(); ++i)
      emitter.store(body.stores[i].target, body.stores[i].offset, elements[i]);
  };
  emitter.branch(body.condition, store_all, [] {});
}

void emit_epilogue(Emitter& emitter, const Kernel& kernel, const Exprs& position, const Exprs& reductions,
                   FunctionRef<Expr(size_t)> total) {
  emit_body(emitter, kernel.body.transformed([&](const Expr& expr, auto) -> Expr {
    if (expr.is(ExprKind::Index)) return position[expr.number()];
    const size_t which = std::find(reductions.begin(), reductions.end(), expr) - reductions.begin();
    return which == reductions.size() ? Expr() : total(which);
  }));
}

void emit_loops(Emitter& emitter, const Kernel& kernel, const PlainLoops& plan, Tasks& tasks) {
  const auto emit_at = [&](const Exprs& position) {
    const KernelBody body = kernel.body.at(position);
    for (const PlainReduction& each : plan.reductions) emitter.follow(each, substitute(each.reduction, position));
    emit_body(emitter, body);
  };
  if (plan.vectors.lanes == 1 && plan.unroll == 1) return tasks.for_each(plan.loops, emit_at);
  const Expr& length = kernel.domain.back();
  tasks.for_each(plan.loops, [&](Exprs position) {
    const Expr start = position.back() * plan.piece_length;
    const Expr count = plan.piece_length ? piece_length(emitter, length, start, plan.piece_length) : length;
    const auto emit_column = [&](const Expr& column) {
      position.back() = start + column;
      emit_at(position);
    };
    plan.vectors.lanes > 1 ? emitter.for_vectors(count, plan.vectors, plan.may_overlap, emit_column)
                           : emitter.for_unrolled("i", count, plan.unroll, emit_column);
  });
}

void emit_loops(Emitter& emitter, const Kernel& kernel, const Transpose& plan, Tasks& tasks) {
  tasks.for_each(plan.loops, [&](Exprs position) {
    const Expr start = position.back() * plan.strip_columns;
    const Expr count = piece_length(emitter, kernel.domain.back(), start, plan.strip_columns);
    emitter.for_vectors(count, {plan.lanes}, false, [&](const Expr& column) {
      emitter.for_range("i", 0, kernel.domain[plan.axis], [&](const Expr& row) {
        position[plan.axis] = row;
        position.back() = start + column;
        emit_body(emitter, kernel.body.at(position));
      });
    });
  });
}

}  // namespace ingot::lowering

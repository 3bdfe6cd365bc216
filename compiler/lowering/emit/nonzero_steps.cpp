#include "compiler/lowering/emit/nonzero_steps.h"

#include <algorithm>

namespace ingot::lowering {

NonzeroSteps::NonzeroSteps(Emitter& emitter, const Expr& factor, const Expr& axis, int prefetch_steps)
    : prefetch_steps_(prefetch_steps) {
  const int64_t depth = *axis.arg(0).as_int();
  list_ = emitter.local_tensor("steps", DType::U16, depth + prefetch_steps_);
  const loop::Expr count = emitter.code.declare("count", loop::i64(0));
  // Without a branch, which would be mispredicted half the time.
  emitter.for_range("k", 0, depth, [&](const Expr& k) {
    emitter.store(list_, emitter.symbol(emitter.code.let("end", count), {0, depth}), emitter.emit(cast(DType::U16, k)));
    const Expr is_listed = not_equal(bitcast(DType::U32, replace(factor, axis, k)), 0);
    emitter.code.assign(count, count + emitter.emit(cast(DType::I64, is_listed)));
  });
  count_ = emitter.symbol(emitter.code.let("count", count), {0, depth});
  emitter.for_range("k", 0, prefetch_steps_,
                    [&](const Expr& k) { emitter.store(list_, count_ + k, emitter.emit(zero(DType::U16))); });
}

void NonzeroSteps::restrict(TileLoop& tile) const {
  const Expr step = tile.axes[0];
  const Expr number = tile.axes[0] = rebuild(step, {count_});
  const auto listed = [&](const Expr& expr, const Expr& at) {
    return replace(expr, step, cast(DType::I64, load(list_, {at})));
  };
  const auto is_vector_read = [&](const Expr& expr) { return expr.is(ExprKind::Load) && expr.index_mask() != 0; };
  const Exprs reads = collect(tile.terms, is_vector_read);
  const int64_t in_a_line = std::max<int64_t>(1, kCacheLineBytes / (tile.lanes * byte_size(reads[0].dtype())));
  for (size_t i = 0; i < reads.size(); i += in_a_line)
    tile.reads_ahead.push_back(listed(replace(reads[i], Lanes{tile.lanes}.lane(), 0), number + prefetch_steps_));
  for (Expr& term : tile.terms) term = listed(term, number);
}

}  // namespace ingot::lowering

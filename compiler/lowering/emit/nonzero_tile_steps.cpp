#include "compiler/lowering/emit/nonzero_tile_steps.h"

#include <numeric>

namespace ingot::lowering {

NonzeroTileSteps::NonzeroTileSteps(Emitter& emitter, Expr axis, int64_t most_tiles, int64_t packed_columns)
    : emitter_(emitter),
      axis_(std::move(axis)),
      depth_(*axis_.arg(0).as_int()),
      unit_(std::gcd(packed_columns, 32)),
      steps_(emitter.local_tensor("steps", DType::U16, most_tiles * depth_)),
      counts_(emitter.local_tensor("counts", DType::U16, most_tiles)) {
  steps_->range = {0, (depth_ - 1) * unit_};
}

void NonzeroTileSteps::list(const Expr& tile, const Exprs& factors, int lanes) const {
  Value* is_listed = emitter_.local_tensor("is_listed", DType::I32, depth_);
  emitter_.prepare_indices(factors);
  emitter_.for_vectors(depth_, {lanes}, true, [&](const Expr& k) {
    Expr bits = zero(DType::I32);
    for (const Expr& factor : replace_all(factors, axis_, k)) bits = bits | bitcast(DType::I32, factor);
    emitter_.store(is_listed, k, emitter_.emit_wide(cast(DType::I32, not_equal(bits, 0))));
  });
  // Without a branch, which would be mispredicted half the time.
  constexpr int kUnroll = 4;
  const loop::Expr count = emitter_.code.declare("count", loop::i64(0));
  emitter_.for_unrolled("k", depth_, kUnroll, [&](const Expr& k) {
    const Expr end = emitter_.symbol(emitter_.code.let("end", count), {0, depth_ - 1});
    emitter_.store(steps_, tile * depth_ + end, emitter_.emit(cast(DType::U16, k * unit_)));
    emitter_.code.assign(count, count + emitter_.emit(cast(DType::I64, load(is_listed, {k}))));
  });
  emitter_.store(counts_, tile, loop::convert(loop::Scalar::U16, count));
}

void NonzeroTileSteps::restrict(const Expr& tile, TileLoop& loop) const {
  const Expr count = emitter_.symbol(emitter_.emit(cast(DType::I64, load(counts_, {tile}))), {0, depth_});
  const Expr number = loop.axes[0] = rebuild(axis_, {count});
  const Expr listed = cast(DType::I64, load(steps_, {tile * depth_ + number}));
  loop.terms = transform(loop.terms, [&](const Expr& read, auto) -> Expr {
    if (!read.is(ExprKind::Load) || !uses_axis(read, axis_)) return {};
    const Expr slope = stride_along(read.arg(0), axis_);
    const int64_t stride = slope ? slope.as_int().value_or(0) : 0;
    if (stride == 0 || stride % unit_ != 0) return replace(read, axis_, listed / unit_);
    return load(read.value(), {replace(read.arg(0), axis_, 0) + listed * (stride / unit_)});
  });
  // With fewer steps, each must prefetch more of the next panel.
  constexpr int kPace = 2;
  loop.reads_ahead = replace_all(loop.reads_ahead, axis_, number * kPace);
  loop.elements_ahead *= kPace;
}

}  // namespace ingot::lowering

#include "compiler/lowering/schedule/sparse_row.h"

#include <algorithm>
#include <cmath>

#include "compiler/ir/reductions.h"

namespace ingot::lowering {
namespace {

// Listing a step costs about as much as loading three vectors from a near cache.
constexpr int64_t kMinVectors = 8;
constexpr int64_t kMinDepth = 64;
// The list takes two bytes of the stack for each step.
constexpr int64_t kMaxDepth = 4096;
// The CPU cannot guess which weights come next.
constexpr int64_t kStepsAhead = 8;

bool is_rectified(const Expr& formula) {
  if (formula.is(ExprKind::Min)) return is_rectified(formula.arg(0)) || is_rectified(formula.arg(1));
  const Expr nothing = zero(formula.dtype());
  return formula.is(ExprKind::Max) && (formula.arg(0) == nothing || formula.arg(1) == nothing);
}

bool is_rectified(const Value* tensor) {
  if (!tensor->op) return false;
  if (tensor->op->kind == OpKind::Reshape) return is_rectified(tensor->op->operands[0]);
  return tensor->op->kind == OpKind::Compute && is_rectified(formula_of(tensor));
}

// The tensor that `factor` reads, but for a change of type. Null if it is another formula.
const Value* tensor_of(const Kernel& kernel, const Expr& factor) {
  const Expr& read = factor.is(ExprKind::Cast) ? factor.arg(0) : factor;
  return read.is(ExprKind::Load) && !read.is_uniform() ? kernel.operands.at(read.value()).value : nullptr;
}

bool is_finite(const Array& weights) {
  for (int64_t i = 0; i < weights.size(); ++i) {
    if (!std::isfinite(static_cast<float>(weights.double_at(i)))) return false;
  }
  return true;
}

}  // namespace

Expr sparse_factor(const Kernel& kernel, int lanes) {
  const Exprs sums = collect(kernel.exprs, ExprKind::Reduce);
  if (kernel.domain.size() != 2 || sums.size() != 1 || !is_product(sums[0])) return {};
  const Exprs extents = reduced_extents(sums[0]);
  const int64_t depth = extents.size() == 1 ? extents[0].as_int().value_or(0) : 0;
  if (depth < kMinDepth || depth > kMaxDepth || kernel.domain[1].as_int().value_or(0) < kMinVectors * lanes) return {};
  const Exprs& factors = sums[0].arg(0).args();
  if (factors.size() != 2 || sums[0].dtype() != DType::F32) return {};
  const int side = uses_axis(factors[0], indices(kernel.domain)[1]) ? 1 : 0;
  const Value* row = tensor_of(kernel, factors[side]);
  const Value* weights = tensor_of(kernel, factors[1 - side]);
  const bool is_sparse = !uses_axis(factors[side], indices(kernel.domain)[1]) && row && is_rectified(row);
  return is_sparse && weights && weights->constant && is_finite(*weights->constant) ? factors[side] : Expr();
}

NonzeroSteps::NonzeroSteps(Emitter& emitter, const Expr& factor, const Expr& axis) {
  const int64_t depth = *axis.arg(0).as_int();
  list_ = emitter.local_tensor("steps", DType::U16, depth + kStepsAhead);
  const loop::Expr count = emitter.code.declare("count", loop::i64(0));
  // Without a branch, which would guess wrong half the time.
  emitter.for_range("k", 0, depth, [&](const Expr& k) {
    emitter.store(list_, emitter.symbol(emitter.code.let("end", count), {0, depth}), emitter.emit(cast(DType::U16, k)));
    const Expr is_listed = not_equal(bitcast(DType::U32, replace(factor, axis, k)), 0);
    emitter.code.assign(count, count + emitter.emit(cast(DType::I64, is_listed)));
  });
  count_ = emitter.symbol(emitter.code.let("count", count), {0, depth});
  emitter.for_range("k", 0, kStepsAhead,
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
    tile.reads_ahead.push_back(listed(replace(reads[i], Lanes{tile.lanes}.lane(), 0), number + kStepsAhead));
  for (Expr& term : tile.terms) term = listed(term, number);
}

}  // namespace ingot::lowering

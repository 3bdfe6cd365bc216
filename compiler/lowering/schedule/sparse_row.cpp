#include "compiler/lowering/schedule/sparse_row.h"

#include "compiler/ir/reductions.h"
#include "compiler/support/finite.h"

namespace ingot::lowering {
namespace {

// Listing a step costs about as much as loading three vectors from a near cache.
constexpr int64_t kMinVectors = 8;
constexpr int64_t kMinDepth = 64;
// The list takes two bytes of the stack for each step.
constexpr int64_t kMaxDepth = 4096;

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

}  // namespace

Expr sparse_factor(const Kernel& kernel, int lanes) {
  const Exprs sums = kernel.reductions();
  if (kernel.domain.size() != 2 || sums.size() != 1 || !is_product(sums[0])) return {};
  const Exprs extents = reduced_extents(sums[0]);
  const int64_t depth = extents.size() == 1 ? extents[0].as_int().value_or(0) : 0;
  if (depth < kMinDepth || depth > kMaxDepth || kernel.domain[1].as_int().value_or(0) < kMinVectors * lanes) return {};
  const Exprs& factors = sums[0].arg(0).args();
  if (factors.size() != 2 || sums[0].dtype() != DType::F32) return {};
  const int side = uses_axis(factors[0], kernel.column()) ? 1 : 0;
  const Value* row = tensor_of(kernel, factors[side]);
  const Value* weights = tensor_of(kernel, factors[1 - side]);
  const bool is_sparse = !uses_axis(factors[side], kernel.column()) && row && is_rectified(row);
  return is_sparse && weights && weights->constant && is_finite(*weights->constant) ? factors[side] : Expr();
}

}  // namespace ingot::lowering

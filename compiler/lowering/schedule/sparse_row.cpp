#include "compiler/lowering/schedule/sparse_row.h"

#include <algorithm>

#include "compiler/ir/reductions.h"
#include "compiler/lowering/schedule/vector_forms.h"
#include "compiler/support/finite.h"

namespace ingot::lowering {
namespace {

bool is_rectified(const Expr& formula) {
  if (formula.is(ExprKind::Min)) return is_rectified(formula.arg(0)) || is_rectified(formula.arg(1));
  const Expr nothing = zero(formula.dtype());
  return formula.is(ExprKind::Max) && (formula.arg(0) == nothing || formula.arg(1) == nothing);
}

// The tensor that `factor` reads, but for a change of type. Null if it is another formula.
const Value* tensor_of(const Kernel& kernel, const Expr& factor) {
  const Expr& read = factor.is(ExprKind::Cast) ? factor.arg(0) : factor;
  return read.is(ExprKind::Load) && !read.is_uniform() ? kernel.operands.at(read.value()).value : nullptr;
}

// Whether a ReLU made most of it, through any padding, bands or branches. A wrong guess only costs time.
bool is_mostly_rectified(const Value* tensor, int depth = 8) {
  const Op* op = tensor->op;
  if (!op || depth == 0) return false;
  if (op->kind == OpKind::Reshape) return is_mostly_rectified(op->operands[0], depth - 1);
  const auto result = std::ranges::find(op->results, tensor) - op->results.begin();
  if (result == std::ssize(op->results)) return false;
  if (op->kind == OpKind::If || op->kind == OpKind::While)
    return is_mostly_rectified(op->regions.back().yields[result], depth - 1);
  if (op->kind == OpKind::Update) return is_rectified(op->exprs[0]) || is_mostly_rectified(op->operands[0], depth - 1);
  if (op->kind != OpKind::Compute) return false;
  const Expr& formula = formula_of(tensor);
  const bool is_padding = formula.is(ExprKind::When) && formula.arg(1).is(ExprKind::Load);
  return is_padding ? is_mostly_rectified(formula.arg(1).value(), depth - 1) : is_rectified(formula);
}

// The rows of a plain batch have nothing to do with each other.
bool has_related_rows(const Value* tensor) {
  return tensor->rank() > 2 || (is_made_by(tensor, OpKind::Reshape) && has_related_rows(tensor->op->operands[0]));
}

// The factor that the columns share, if `sum` multiplies a ReLU's results by finite weights along one axis whose length
// is in `depths`. Otherwise null.
Expr rectified_factor(const Kernel& kernel, const Expr& sum, Range depths) {
  if (!is_product(sum) || sum.dtype() != DType::F32 || reduced_axes(sum).size() != 1) return {};
  const int64_t depth = reduced_extents(sum)[0].as_int().value_or(0);
  const Exprs& factors = sum.arg(0).args();
  if (depth < depths.low || depth > depths.high) return {};
  const int side = uses_axis(factors[0], kernel.column()) ? 1 : 0;
  const Value* rows = tensor_of(kernel, factors[side]);
  const Value* weights = tensor_of(kernel, factors[1 - side]);
  const bool is_sparse = !uses_axis(factors[side], kernel.column()) && rows && is_mostly_rectified(rows);
  return is_sparse && weights && weights->constant && is_finite(*weights->constant) ? factors[side] : Expr();
}

int64_t vectors_in_a_row(const Kernel& kernel, int lanes) { return kernel.domain.back().as_int().value_or(0) / lanes; }

}  // namespace

Expr sparse_factor(const Kernel& kernel, int lanes) {
  // Listing a step costs about as much as loading three vectors from a near cache, and takes two bytes of the stack.
  constexpr int64_t kLeastVectors = 8, kLeastDepth = 64, kMostDepth = 4096;
  const Exprs sums = kernel.reductions();
  if (kernel.domain.size() != 2 || sums.size() != 1 || vectors_in_a_row(kernel, lanes) < kLeastVectors) return {};
  return rectified_factor(kernel, sums[0], {kLeastDepth, kMostDepth});
}

Exprs sparse_tile_factors(const Kernel& kernel, int lanes) {
  // Listing a step costs as much as multiplying it by a vector of columns.
  constexpr int64_t kLeastVectors = 16, kLeastDepth = 32, kMostDepth = 2048, kLeastRows = 24;
  if (vectors_in_a_row(kernel, lanes) < kLeastVectors || kernel.row_count().range().high < kLeastRows) return {};
  Exprs found;
  for (const Expr& sum : kernel.reductions()) {
    const Expr factor = rectified_factor(kernel, sum, {kLeastDepth, kMostDepth});
    if (!factor || !factor.is(ExprKind::Load) || stride_along(factor.arg(0), reduced_axes(sum)[0]) != Expr(1) ||
        !has_related_rows(tensor_of(kernel, factor)))
      return {};
    found.push_back(factor);
  }
  return found;
}

}  // namespace ingot::lowering

#include "compiler/passes/simplify/normalize_late.h"

#include "compiler/ir/reductions.h"
#include "compiler/passes/readers.h"
#include "compiler/passes/rewriter.h"

namespace ingot::passes {
namespace {

// Whether it loads exp(x - greatest x), which is at most 1.
bool is_softmax_weight(const Expr& read) {
  if (!read.is(ExprKind::Load) || !is_made_by(read.value(), OpKind::Compute)) return false;
  const Expr& formula = formula_of(read.value());
  if (!formula.is(ExprKind::Exp) || !formula.arg(0).is(ExprKind::Sub)) return false;
  const Expr& top = formula.arg(0).arg(1);
  if (!top.is(ExprKind::Load) || !is_made_by(top.value(), OpKind::Compute)) return false;
  const Exprs reductions = collect({formula_of(top.value())}, ExprKind::Reduce);
  return reductions.size() == 1 && reducer_of(reductions[0]) == Reducer::Max;
}

class NormalizeLate : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  // Null unless `sum` is such a product.
  Expr normalized_late(const Expr& sum) const {
    if (!is_product(sum) || sum.dtype() != DType::F32 || reduced_axes(sum).size() != 1) return {};
    for (int side = 0; side < 2; ++side) {
      const Expr& share = sum.arg(0).arg(side);
      if (!share.is(ExprKind::Load) || !is_made_by(share.value(), OpKind::Compute) ||
          readers_.at(share.value()).size() > 1)
        continue;
      const Expr& formula = formula_of(share.value());
      if (!(formula.is(ExprKind::Mul) || formula.is(ExprKind::Div)) || !is_softmax_weight(formula.arg(0)) ||
          !formula.arg(1).is(ExprKind::Load))
        continue;
      const Expr scale = substitute(formula.arg(1), share.args());
      if (scale.inner_mask() != 0) continue;
      const Expr term = substitute(formula.arg(0), share.args()) * sum.arg(0).arg(1 - side);
      // With no keys the total is zero, and so is the result.
      const Expr scaled = apply(formula.kind(), {reduce(Reducer::Sum, reduced_axes(sum), term), scale});
      return select(less(0, reduced_extents(sum)[0]), scaled, zero(DType::F32));
    }
    return {};
  }

  bool prepare(const Function& function) override {
    readers_ = readers_of(function);
    const auto applies = [&](const Expr& expr) { return static_cast<bool>(normalized_late(expr)); };
    return any_op(function.body, [&](const Op& op) { return !collect(op.exprs, applies).empty(); });
  }

  Expr rewrite_expr(const Expr& expr, Recurse recurse) override {
    const Expr late = normalized_late(expr);
    return late ? recurse(late) : Expr();
  }

  Readers readers_;
};

}  // namespace

void normalize_late(Program& program) { NormalizeLate(program).run(); }

}  // namespace ingot::passes

#include "compiler/passes/simplify/pick_rows.h"

#include "compiler/ir/reductions.h"
#include "compiler/passes/loop_analysis.h"
#include "compiler/passes/rewriter.h"
#include "compiler/support/finite.h"

namespace ingot::passes {
namespace {

// Where the element is 1, if it is 0 everywhere else. Otherwise null.
Expr condition_of(const Expr& element) {
  if (element.is(ExprKind::Cast) && element.arg(0).dtype() == DType::Bool) return element.arg(0);
  const bool is_flag =
      element.is(ExprKind::Select) && element.arg(1) == one(element.dtype()) && element.arg(2) == zero(element.dtype());
  return is_flag ? element.arg(0) : Expr();
}

// Whether it is the number of the step, as such or from a constant range.
bool counts(const Expr& number, const Expr& k) {
  const int64_t steps = k.arg(0).as_int().value_or(0);
  if (!is_integer(number.dtype()) || number.index_mask() != 0 || steps == 0) return false;
  for (int64_t step = 0; step < steps; ++step) {
    if (replace(number, k, step).as_int() != step) return false;
  }
  return true;
}

// The step at which the factor is 1, which may be out of range. Null unless the factor is one-hot along `k`.
Expr hot_step(const Expr& factor, const Expr& k, const ValueSet& overwritten) {
  if (!factor.is(ExprKind::Load) || !is_made_by(factor.value(), OpKind::Compute)) return {};
  const Expr& formula = formula_of(factor.value());
  const Expr test = formula.has_reduce() || mentions_any({formula}, overwritten) ? Expr() : condition_of(formula);
  if (!test || !test.is(ExprKind::Equal)) return {};
  for (int side = 0; side < 2; ++side) {
    const Expr id = substitute(test.arg(side), factor.args());
    if (id.inner_mask() == 0 && counts(substitute(test.arg(1 - side), factor.args()), k)) return cast(DType::I64, id);
  }
  return {};
}

// Zero times an infinite weight would be NaN.
bool reads_finite_weights(const Expr& factor) {
  return factor.is(ExprKind::Load) && factor.value()->constant && is_finite(*factor.value()->constant);
}

class PickRows : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  // Null unless `sum` is such a product.
  Expr as_lookup(const Expr& sum) const {
    if (!is_product(sum) || sum.dtype() != DType::F32 || reduced_axes(sum).size() != 1) return {};
    const Expr k = reduced_axes(sum)[0];
    for (int side = 0; side < 2; ++side) {
      const Expr step = hot_step(sum.arg(0).arg(side), k, overwritten_);
      const Expr& weight = sum.arg(0).arg(1 - side);
      if (step && reads_finite_weights(weight))
        return when(in_range(step, k.arg(0)), replace(weight, k, step), zero(DType::F32));
    }
    return {};
  }

  bool prepare(const Function& function) override {
    overwritten_ = overwritten_values(function);
    const auto is_lookup = [&](const Expr& expr) { return static_cast<bool>(as_lookup(expr)); };
    return any_op(function.body, [&](const Op& op) { return !collect(op.exprs, is_lookup).empty(); });
  }

  Expr rewrite_expr(const Expr& expr, Recurse recurse) override {
    const Expr lookup = as_lookup(expr);
    return lookup ? recurse(lookup) : Expr();
  }

  ValueSet overwritten_;
};

}  // namespace

void pick_rows(Program& program) { PickRows(program).run(); }

}  // namespace ingot::passes

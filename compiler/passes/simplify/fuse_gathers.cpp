#include "compiler/passes/simplify/fuse_gathers.h"

#include <algorithm>

#include "compiler/ir/estimate.h"
#include "compiler/passes/loop_analysis.h"
#include "compiler/passes/rewriter.h"

namespace ingot::passes {
namespace {

// Finding a row must cost little beside reading it.
constexpr int64_t kMinRowLength = 16;
constexpr int kMaxWeight = 60;

Exprs row_of(const Expr& read) { return remove_axis(read.args(), read.value()->rank() - 1); }

// A copy of whole rows, which data chooses.
bool is_gather(const Value* tensor) {
  if (!is_made_by(tensor, OpKind::Compute) || tensor->rank() == 0 || estimate(tensor->size(-1)) < kMinRowLength)
    return false;
  const Expr& formula = formula_of(tensor);
  const Expr column = indices(tensor->shape()).back();
  if (!formula.is(ExprKind::Load) || formula.is_uniform() || formula.has_reduce() || formula.weight() > kMaxWeight ||
      formula.args().back() != column) {
    return false;
  }
  const Exprs row = row_of(formula);
  return !collect(row, ExprKind::Load).empty() &&
         std::none_of(row.begin(), row.end(), [&](const Expr& at) { return contains(at, column); });
}

// Whether the reader stays in a row while it moves along it, and along the vectors of its own results.
bool reads_along_rows(const Expr& read, const Shape& domain) {
  const Expr& column = read.args().back();
  const uint32_t along = column.index_mask() | (domain.empty() ? 0 : indices(domain).back().index_mask());
  for (const Expr& position : row_of(read)) {
    if ((position.index_mask() & along) != 0) return false;
    // A window over several rows is one long row of the copy, and faster so.
    if (position.inner_mask() != 0 && column.inner_mask() != 0) return false;
  }
  return !column.is_uniform();
}

class FuseGathers : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  bool prepare(const Function& function) override {
    overwritten_ = overwritten_values(function);
    movable_.clear();
    return any_op(function.body, [](const Op& op) { return !op.results.empty() && is_gather(op.result()); });
  }

  Expr inline_gathers(const Expr& formula, const Shape& domain) {
    return transform(formula, [&](const Expr& expr, auto) -> Expr {
      // Padding is staged from a plain tensor.
      if (expr.is(ExprKind::When)) return expr;
      if (!expr.is(ExprKind::Load)) return {};
      const bool inlines = movable_.contains(expr.value()) && reads_along_rows(expr, domain);
      return inlines ? substitute(formula_of(expr.value()), expr.args()) : expr;
    });
  }

  void rewrite(const Op& op) override {
    if (op.kind != OpKind::Compute) return copy(op);
    const Shape domain = map(op.domain);
    Exprs formulas = map(op.exprs);
    for (Expr& formula : formulas) formula = inline_gathers(formula, domain);
    const Values results = builder().compute_all(domain, formulas);
    bind(op.results, results);
    if (is_gather(results[0]) && !mentions_any(op.exprs, overwritten_)) movable_.insert(results[0]);
  }

  ValueSet overwritten_;
  // New values.
  ValueSet movable_;
};

}  // namespace

void fuse_gathers(Program& program) { FuseGathers(program).run(); }

}  // namespace ingot::passes

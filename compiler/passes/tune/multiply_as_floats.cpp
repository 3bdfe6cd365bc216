#include "compiler/passes/tune/multiply_as_floats.h"

#include <algorithm>

#include "compiler/ir/estimate.h"
#include "compiler/ir/reductions.h"
#include "compiler/passes/rewriter.h"
#include "compiler/passes/tabulate.h"

namespace ingot::passes {
namespace {

// Each element of a factor is converted once, and must then be used this often.
constexpr double kMinReuse = 8;

// Whether no partial sum can pass 2^24.
bool is_exact_in_floats(const Expr& sum) {
  const Range term = sum.arg(0).range();
  double largest = std::max(-static_cast<double>(term.low), static_cast<double>(term.high));
  for (const Expr& extent : reduced_extents(sum)) largest *= static_cast<double>(extent.range().high);
  return largest <= 0x1p24;
}

bool suits_floats(const Expr& sum, const Shape& domain) {
  if (!is_product(sum) || sum.dtype() != DType::I32 || !is_exact_in_floats(sum)) return false;
  const auto is_reused_activation = [&](const Expr& factor) {
    Shape repeated;
    for (const Expr& axis : indices(domain)) {
      if (!axis.is_constant() && !uses_axis(factor, axis)) repeated.push_back(axis.arg(0));
    }
    return estimate_count(repeated) >= kMinReuse && collect({factor}, ExprKind::When).empty() &&
           mentions({factor}, [](const Value* value) { return value->rank() > 1 && !value->constant; });
  };
  return std::ranges::all_of(sum.arg(0).args(), is_reused_activation) &&
         std::ranges::all_of(reduced_extents(sum), [](const Expr& extent) { return extent.is_uniform(); });
}

class MultiplyAsFloats : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  static bool applies_to(const Op& op) {
    return op.kind == OpKind::Compute &&
           !collect(op.exprs, [&](const Expr& expr) { return suits_floats(expr, op.domain); }).empty();
  }

  bool prepare(const Function& function) override { return any_op(function.body, applies_to); }

  void rewrite(const Op& op) override {
    if (!applies_to(op)) return copy(op);
    const Shape domain = builder().resolve(map(op.domain));
    const Exprs outer = indices(domain);
    Exprs formulas = builder().resolve(map(op.exprs));
    for (Expr& formula : formulas) formula = substitute(formula, outer);
    formulas = transform(formulas, [&](const Expr& sum, auto) -> Expr {
      // What a guard protects must stay under it.
      if (sum.is(ExprKind::When)) return sum;
      if (!suits_floats(sum, domain)) return sum.is(ExprKind::Reduce) ? sum : Expr();
      // With the column last, as a tile reads it.
      const Exprs axes =
          join_axes({remove_axis(outer, static_cast<int>(outer.size()) - 1), reduced_axes(sum), {outer.back()}});
      const Expr first = tabulate(builder(), cast(DType::F32, sum.arg(0).arg(0)), axes);
      const Expr second = tabulate(builder(), cast(DType::F32, sum.arg(0).arg(1)), axes);
      Value* totals = builder().compute_all(domain, {reduce(Reducer::Sum, reduced_axes(sum), first * second)})[0];
      // The clamp changes nothing, but keeps the range that makes requantisation cheap.
      return clamp(cast(DType::I32, load(totals, outer)), -(1 << 24), 1 << 24);
    });
    bind(op.results, builder().compute_all(domain, formulas));
  }
};

}  // namespace

void multiply_as_floats(Program& program) { MultiplyAsFloats(program).run(); }

}  // namespace ingot::passes

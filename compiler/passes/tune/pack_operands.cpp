#include "compiler/passes/tune/pack_operands.h"

#include <algorithm>
#include <utility>

#include "compiler/ir/estimate.h"
#include "compiler/ir/reductions.h"
#include "compiler/passes/loop_analysis.h"
#include "compiler/passes/rewriter.h"
#include "compiler/passes/tabulate.h"
#include "compiler/passes/views.h"

namespace ingot::passes {
namespace {

// A copy that is made only for this needs a wide matrix, and many rows to repay it.
constexpr int64_t kMinColumns = 512;
constexpr int64_t kMinRows = 48;
// A smaller matrix stays in the first cache.
constexpr double kMinElements = 16384;

class PackOperands : public Rewriter {
 public:
  PackOperands(Program& program, const Cpu& cpu)
      : Rewriter(program), width_(int64_t{cpu.lanes()} * (cpu.registers >= 32 ? 4 : 2)) {}

 private:
  bool prepare(const Function& function) override {
    return any_op(function.body, [](const Op& op) { return op.kind == OpKind::ReadState; });
  }

  // The factor of a product that all rows share, if it could be read from panels. Otherwise null.
  Expr shared_factor(const Expr& sum, const Expr& column) const {
    const Shape depths = reduced_extents(sum);
    if (!is_product(sum) || sum.dtype() != DType::F32 || !std::ranges::all_of(depths, &Expr::is_uniform) ||
        estimate_count(depths) * estimate_count({column.arg(0)}) < kMinElements) {
      return {};
    }
    const Exprs& factors = sum.arg(0).args();
    const int side = uses_axis(factors[1], column) ? 1 : 0;
    const bool suits = is_affine_load(factors[side]) && !factors[side].value()->constant &&
                       factors[side].index_mask() == column.index_mask() && !uses_axis(factors[1 - side], column);
    return suits ? factors[side] : Expr();
  }

  static bool is_a_copy(const Value* matrix) {
    return is_made_by(matrix, OpKind::Compute) && is_affine_load(formula_of(matrix));
  }

  // A copy that is made anyway, or once for a whole loop, costs nothing more.
  bool is_free_to_pack(const Expr& factor) const {
    return is_a_copy(factor.value()) || (inside_loop_ && !mentions_any({factor}, *inside_loop_));
  }

  Expr from_panels(Expr factor, const Exprs& steps, const Expr& column) {
    if (is_a_copy(factor.value())) factor = substitute(formula_of(factor.value()), factor.args());
    Shape depths;
    for (const Expr& step : steps) depths.push_back(step.arg(0));
    const Expr count = column.arg(0) / width_;
    Value* panels = builder().compute(join_axes({{count}, depths, {width_}}), [&](const Exprs& i) {
      return transform(factor, [&](const Expr& expr, auto) {
        const auto step = std::ranges::find(steps, expr);
        return expr == column ? i[0] * width_ + i.back() : step != steps.end() ? i[1 + step - steps.begin()] : Expr();
      });
    });
    return load(builder().reshape(panels, {count, product(depths), width_}),
                {column / width_, flatten_index(steps, depths), column % width_});
  }

  // The gradient of weights reads its other factor down the columns, which is as slow. That gets a transposed copy.
  Expr with_own_rows(const Expr& factor, const Exprs& steps, const Exprs& position) {
    const bool reads_columns = position.size() == 2 && !position[0].is_constant() && is_affine_load(factor) &&
                               !factor.value()->constant && !factor.args().empty() &&
                               factor.args().back() == position[0];
    if (!reads_columns || estimate(position[0].arg(0)) < kMinColumns / 2) return factor;
    return tabulate(builder(), factor, insert_axis(steps, 0, position[0]));
  }

  Values packed(const Op& op, const Exprs& sums) {
    const Expr column = indices(op.domain).back();
    const Shape domain = map(op.domain);
    Exprs formulas = map(op.exprs);
    for (const Expr& sum : sums) {
      const Expr old = map(sum), factor = map(shared_factor(sum, column));
      const Expr read = from_panels(factor, reduced_axes(old), map(column));
      const Expr other = old.arg(0).arg(old.arg(0).arg(0) == factor ? 1 : 0);
      const Expr term = with_own_rows(other, reduced_axes(old), indices(domain)) * read;
      formulas = replace_all(formulas, old, reduce(Reducer::Sum, reduced_axes(old), term));
    }
    return builder().compute_all(domain, formulas);
  }

  void rewrite_product(const Op& op) {
    const int64_t columns = op.domain.back().as_int().value_or(0);
    const Expr rows = product(remove_axis(op.domain, static_cast<int>(op.domain.size()) - 1));
    if (columns <= width_ || columns % width_ != 0) return copy(op);
    Exprs always, if_many_rows;
    for (const Expr& sum : collect(op.exprs, ExprKind::Reduce)) {
      const Expr factor = shared_factor(sum, indices(op.domain).back());
      if (factor && is_free_to_pack(factor)) always.push_back(sum);
      if (factor && (is_free_to_pack(factor) || columns >= kMinColumns)) if_many_rows.push_back(sum);
    }
    if (if_many_rows.empty()) return copy(op);
    const Expr pays = always == if_many_rows ? boolean(true) : greater_equal(map(rows), kMinRows);
    bind(op.results,
         builder().branch(pays, [&] { return packed(op, if_many_rows); }, [&] { return packed(op, always); }));
  }

  void rewrite(const Op& op) override {
    if (op.kind == OpKind::Compute && op.domain.size() > 1) return rewrite_product(op);
    if (op.kind != OpKind::While) return copy(op);
    std::optional<ValueSet> outer = std::exchange(inside_loop_, values_inside(op));
    copy(op);
    inside_loop_ = std::move(outer);
  }

  int64_t width_;
  std::optional<ValueSet> inside_loop_;
};

}  // namespace

void pack_operands(Program& program, const Cpu& cpu) { PackOperands(program, cpu).run(); }

}  // namespace ingot::passes

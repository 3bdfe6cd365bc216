#include "compiler/passes/tune/stage_operands.h"

#include <algorithm>

#include "compiler/ir/estimate.h"
#include "compiler/ir/polynomial.h"
#include "compiler/ir/reductions.h"
#include "compiler/passes/rewriter.h"
#include "compiler/passes/tabulate.h"

namespace ingot::passes {
namespace {

constexpr double kMinReuse = 4;
constexpr int64_t kMinRowLength = 4;

// A bound on one of the indices `from`, as the same bound on that of `to`. Null for any other test.
Expr move_bound(const Expr& test, const Exprs& from, const Exprs& to) {
  if (!(test.is(ExprKind::Less) || test.is(ExprKind::LessEqual)) || test.arg(0).dtype() != DType::I64) return {};
  for (size_t axis = 0; axis < from.size(); ++axis) {
    const Expr low = test.arg(0) - test.arg(1) + from[axis];
    if (low.is_uniform()) return apply(test.kind(), {low, to[axis]});
    const Expr high = test.arg(1) - test.arg(0) + from[axis];
    if (high.is_uniform()) return apply(test.kind(), {to[axis], high});
  }
  return {};
}

// Whether it is `weights @ transpose(x)`. Computed transposed, it has packed weights and reads `x` as it is.
bool has_weights_as_rows(const Exprs& formulas, const Shape& domain) {
  constexpr int64_t kLeastDepth = 64, kLeastRows = 32;
  const int axis = static_cast<int>(domain.size()) - 2;
  if (axis < 0 || domain[axis].as_int().value_or(0) < kLeastRows) return false;
  const Exprs position = indices(domain);
  const auto is_weight = [&](const Expr& factor) {
    return factor.is(ExprKind::Load) && factor.value()->constant && factor.index_mask() == position[axis].index_mask();
  };
  const auto suits = [&](const Expr& sum) {
    if (!is_product(sum) || sum.dtype() != DType::F32 || estimate_count(reduced_extents(sum)) < kLeastDepth)
      return false;
    const Exprs& factors = sum.arg(0).args();
    const Expr& other = factors[is_weight(factors[0]) ? 1 : 0];
    return (is_weight(factors[0]) || is_weight(factors[1])) && other.is(ExprKind::Load) && !other.is_uniform() &&
           other.args().back() == reduced_axes(sum).back() && !uses_axis(other, position[axis]);
  };
  return !position.back().is_constant() && std::ranges::all_of(collect(formulas, ExprKind::Reduce), suits);
}

Exprs with_last_two_swapped(Exprs items) {
  std::swap(items.back(), items[items.size() - 2]);
  return items;
}

class StageOperands : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  // The padded tensor, just large enough for the windows. Null unless the guard is plain padding.
  Expr pad(const Expr& guarded, const Exprs& axes) {
    const Expr& read = guarded.arg(1);
    Exprs starts;
    Exprs position;
    Shape shape;
    for (const Expr& at : read.args()) {
      Expr start = at;
      Expr span = 1;
      for (const Expr& axis : axes) {
        const std::optional<Linear> linear = split_linear(start, axis);
        if (!linear || !linear->slope.is_constant()) return {};
        const Expr reach = linear->slope * (axis.arg(0) - 1);
        const bool descends = *linear->slope.as_int() < 0;
        start = descends ? linear->rest + reach : linear->rest;
        span = descends ? span - reach : span + reach;
      }
      if (!start.is_uniform()) return {};
      starts.push_back(start);
      position.push_back(at - start);
      shape.push_back(maximum(span, 0));
    }
    // The guard may be narrower than the tensor, if the windows slide over a slice of it.
    const Exprs tests = flatten(guarded.arg(0), ExprKind::And);
    for (const Expr& test : tests) {
      if (!move_bound(test, read.args(), read.args())) return {};
    }
    Value* padded = builder().compute(shape, [&](const Exprs& i) {
      Exprs at;
      Expr inside = boolean(true);
      for (int axis = 0; axis < read.value()->rank(); ++axis) {
        at.push_back(i[axis] + starts[axis]);
        inside = inside & in_range(at[axis], read.value()->size(axis));
      }
      const Exprs bounds = flatten(inside, ExprKind::And);
      for (const Expr& test : tests) {
        const Expr moved = move_bound(test, read.args(), at);
        if (std::find(bounds.begin(), bounds.end(), moved) == bounds.end()) inside = inside & moved;
      }
      return when(inside, load(read.value(), at), guarded.arg(2));
    });
    return load(padded, position);
  }

  Expr stage(const Expr& operand, const Exprs& outer, const Exprs& inner) {
    const Expr& column = outer.back();
    Exprs axes(outer.begin(), outer.end() - 1);
    axes.insert(axes.end(), inner.begin(), inner.end());
    axes.push_back(column);
    Shape repeated;
    for (const Expr& axis : axes) {
      if (!axis.arg(0).is_uniform()) return operand;
      if (!uses_axis(operand, axis)) repeated.push_back(axis.arg(0));
    }
    if (operand.is(ExprKind::When) && operand.arg(1).is(ExprKind::Load) && operand.arg(2).is_constant()) {
      // A depthwise window tests a whole vector at once, and its input is too large to copy.
      const bool is_depthwise = uses_axis(operand, column) && !uses_axis(operand.arg(0), column);
      const Expr padded = is_depthwise ? Expr() : pad(operand, axes);
      return padded ? padded : operand;
    }
    if (!operand.is(ExprKind::Load) || operand.value()->constant || !uses_axis(operand, column) ||
        estimate_count(repeated) < kMinReuse || estimate(column.arg(0)) < kMinRowLength) {
      return operand;
    }
    const std::optional<Linear> step = split_linear(flatten_index(operand.args(), operand.value()->shape()), column);
    return step && step->slope.is_one() && !uses_axis(step->rest, column) ? operand
                                                                          : tabulate(builder(), operand, axes);
  }

  void compute_transposed(const Op& op, const Shape& domain, Exprs formulas) {
    const Shape swapped = with_last_two_swapped(domain);
    for (Expr& formula : formulas) formula = substitute(formula, with_last_two_swapped(indices(swapped)));
    const Values results = builder().compute_all(swapped, formulas);
    for (size_t n = 0; n < results.size(); ++n)
      bind(op.results[n],
           builder().compute(domain, [&](const Exprs& i) { return load(results[n], with_last_two_swapped(i)); }));
  }

  void rewrite(const Op& op) override {
    if (op.kind != OpKind::Compute || collect(op.exprs, ExprKind::Reduce).empty()) return copy(op);
    const Shape domain = builder().resolve(map(op.domain));
    Exprs outer = indices(domain);
    Exprs formulas = builder().resolve(map(op.exprs));
    for (Expr& formula : formulas) formula = substitute(formula, outer);
    if (has_weights_as_rows(formulas, domain)) return compute_transposed(op, domain, formulas);
    std::erase(outer, Expr(0));
    formulas = transform(formulas, [&](const Expr& sum, auto) -> Expr {
      if (sum.is(ExprKind::When) || outer.empty()) return sum;
      if (!sum.is(ExprKind::Reduce)) return {};
      if (!is_product(sum) || byte_size(sum.dtype()) < 4) return sum;
      const Exprs inner = reduced_axes(sum);
      const Expr first = stage(sum.arg(0).arg(0), outer, inner);
      return reduce(Reducer::Sum, inner, first * stage(sum.arg(0).arg(1), outer, inner));
    });
    bind(op.results, builder().compute_all(domain, formulas));
  }
};

}  // namespace

void stage_operands(Program& program) { StageOperands(program).run(); }

}  // namespace ingot::passes

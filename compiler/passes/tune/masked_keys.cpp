#include "compiler/passes/tune/masked_keys.h"

#include <algorithm>
#include <cmath>

#include "compiler/ir/estimate.h"
#include "compiler/ir/reductions.h"
#include "compiler/ir/walk.h"
#include "compiler/passes/tabulate.h"
#include "compiler/passes/tune/row_reach.h"

namespace ingot::passes {

using namespace ir;

namespace {

// exp() is zero from about -104 on. The rest, and a share of the bound itself, allow for rounding.
constexpr double kGap = 128, kRounding = 0x1p-20;

// Whether it only rises, or only falls, with `x`, wherever the rest of it is held.
bool is_monotonic(const Expr& expr, const Expr& x) {
  if (expr == x || !expr.has_reduce()) return true;
  const Exprs& args = expr.args();
  const auto varying = std::ranges::find_if(args, &Expr::has_reduce);
  if (std::ranges::count_if(args, &Expr::has_reduce) != 1 || !is_monotonic(*varying, x)) return false;
  using enum ExprKind;
  if (expr.is(Select) || expr.is(When)) return varying != args.begin();
  if (expr.is(Div)) return varying == args.begin();
  return expr.is(Add) || expr.is(Sub) || expr.is(Mul) || expr.is(Neg) || expr.is(Min) || expr.is(Max) || expr.is(Tanh);
}

// All of it has been written, unlike a buffer that a loop fills.
bool reads_a_whole_tensor(const Expr& read) {
  if (!read.is(ExprKind::Load) || read.is_uniform()) return false;
  const Value* owner = owner_of(read.value());
  return !owner->op || is_made_by(owner, OpKind::Compute) || is_made_by(owner, OpKind::Concat);
}

}  // namespace

std::optional<MaskedSoftmax> find_masked_softmax(std::span<const Op* const> kernels, const Value* weights,
                                                 const Expr& values_sum) {
  const auto is_own = [&](const Value* value) { return std::ranges::count(kernels, value->op) > 0; };
  const auto has_keys = [&](const Value* value) { return is_own(value) && value->shape() == weights->shape(); };
  if (!is_own(weights) || weights->dtype() != DType::F32) return {};
  const Expr& formula = formula_of(weights);
  if (!formula.is(ExprKind::Exp) || !formula.arg(0).is(ExprKind::Sub)) return {};
  const Expr &x = formula.arg(0).arg(0), &top = formula.arg(0).arg(1);
  const Exprs position = indices(weights->shape());
  const Expr& key = position.back();
  if (!top.is(ExprKind::Load) || !is_own(top.value()) || has_keys(top.value()) || uses_axis(top, key)) return {};

  const Exprs k = inner_indices({key.arg(0)});
  const Expr greatest = reduce(Reducer::Max, k, replace(x, key, k[0]));
  const Expr total =
      reduce(Reducer::Sum, k, load(const_cast<Value*>(weights), with_axis(position, weights->rank() - 1, k[0])));
  if (std::ranges::count(flatten(formula_of(top.value()), ExprKind::Max), greatest) == 0) return {};
  // Nothing else may look at a key, but to compute the same key.
  for (const Op* kernel : kernels) {
    const auto is_read = [&](const Expr& e) {
      return e == greatest || e == total || (e.is(ExprKind::Load) && has_keys(e.value()));
    };
    for (const Expr& read : collect(kernel->exprs, is_read)) {
      if (has_keys(kernel->results[0]) ? read.args() != position : read.is(ExprKind::Load)) return {};
    }
    if (kernel->results.size() > 1) return {};
  }

  const Expr score = transform(x, [&](const Expr& expr, auto recurse) {
    return expr.is(ExprKind::Load) && has_keys(expr.value()) ? recurse(formula_of(expr.value())) : Expr();
  });
  const Exprs sums = collect({score}, ExprKind::Reduce);
  if (sums.size() != 1 || !is_product(sums[0]) || !is_monotonic(score, sums[0]) || mentions({score}, is_own)) return {};
  if (!std::ranges::all_of(sums[0].arg(0).args(), reads_a_whole_tensor) ||
      !std::ranges::all_of(values_sum.arg(0).args(), reads_a_whole_tensor))
    return {};
  const Expr mask = replace(score, sums[0], one(DType::F32));
  Shape repeats;
  for (const Expr& axis : position) {
    if (!axis.is_constant() && !uses_axis(mask, axis)) repeats.push_back(axis.arg(0));
  }
  if (!uses_axis(mask, key) || estimate_count(repeats) < 2) return {};
  const Exprs& factors = values_sum.arg(0).args();
  Value* values = factors[factors[0].value() == weights ? 1 : 0].value();
  if (is_own(values)) return {};
  return MaskedSoftmax{score, sums[0], values, {greatest, total, values_sum}};
}

Expr count_needed_keys(Builder& b, const Shape& shape, const Expr& score, const Expr& product, Value* values,
                       const Expr& is_worth_searching) {
  Exprs rows = indices(shape);
  const Expr key = rows.back(), all_keys = cast(DType::I32, shape.back());
  const Exprs k = inner_indices({shape.back()});
  rows.pop_back();
  const Expr mask = replace(score, product, one(DType::F32));
  std::erase_if(rows, [&](const Expr& axis) { return axis.is_constant() || !uses_axis(mask, axis); });
  Shape counts;
  Exprs in_counts(shape.size(), Expr(0));
  for (const Expr& axis : rows) {
    in_counts[axis.number()] = index(static_cast<int>(counts.size()), axis.arg(0));
    counts.push_back(axis.arg(0));
  }

  const auto search = [&] {
    Expr most = cast(DType::F32, ir::product(reduced_extents(product))) * 1.01;
    for (const Expr& factor : product.arg(0).args()) most = most * largest_size(b, factor.value());
    most = load(b.scalar(most));
    const Expr one_end = replace(replace(score, product, most), key, k[0]);
    const Expr other_end = replace(replace(score, product, -most), key, k[0]);
    const Expr least_top = tabulate(b, reduce(Reducer::Max, k, minimum(one_end, other_end)), rows);
    const Expr limit = least_top - kGap - unary(ExprKind::Abs, least_top) * kRounding;
    const Expr is_removed = less(maximum(one_end, other_end), limit);
    const Expr needed = reduce(Reducer::Max, k, select(is_removed, zero(DType::I32), cast(DType::I32, k[0] + 1)));
    const Expr is_finite = less(largest_size(b, values), HUGE_VAL);
    return b.compute_all(counts, {substitute(select(is_finite, needed, all_keys), in_counts)});
  };
  return load(b.branch(is_worth_searching, search, [&] { return Values{b.fill(counts, all_keys)}; })[0], rows);
}

}  // namespace ingot::passes

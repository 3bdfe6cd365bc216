#include "compiler/lowering/schedule/tile_rows.h"

#include <algorithm>

#include "compiler/ir/estimate.h"
#include "compiler/ir/reductions.h"
#include "compiler/lowering/schedule/vector_forms.h"

namespace ingot::lowering {
namespace {

// The factor of a product that all columns share, if it is a plain load. Otherwise null.
Expr row_factor(const Kernel& kernel, const Expr& sum) {
  if (!is_product(sum)) return {};
  for (const Expr& factor : sum.arg(0).args()) {
    if (factor.is(ExprKind::Load) && factor.inner_mask() != 0 && !uses_axis(factor, kernel.column())) return factor;
  }
  return {};
}

}  // namespace

double own_bytes_of_a_row(const Kernel& kernel) {
  const double rows = estimate_count(remove_axis(kernel.domain, static_cast<int>(kernel.domain.size()) - 1));
  double bytes = 0;
  for (const Expr& sum : kernel.reductions()) {
    double count = estimate_count(reduced_extents(sum));
    if (const Expr read = row_factor(kernel, sum); read && reduced_axes(sum).size() > 1)
      count = std::min(count, estimate_count(kernel.operands.at(read.value()).value->shape()) / rows);
    bytes += byte_size(sum.dtype()) * std::max(count, 1.0);
  }
  return bytes;
}

Exprs epilogue_rows(const Kernel& kernel, bool with_results) {
  constexpr size_t kMost = 4;
  Exprs reads = collect(kernel.body.elements(), [](const Expr& e) {
    return e.is(ExprKind::Load) || e.is(ExprKind::Reduce) || e.is(ExprKind::When);
  });
  for (const Store& store : kernel.body.stores) {
    if (with_results) reads.push_back(load(store.target, {store.offset}));
  }
  std::erase_if(reads, [&](const Expr& read) {
    return !read.is(ExprKind::Load) || read.is_uniform() || !uses_axis(read, kernel.row()) ||
           stride_along(read.arg(0), kernel.column()) != Expr(1);
  });
  return reads.size() <= kMost ? reads : Exprs();
}

Expr idle_rows(const Kernel& kernel) {
  const auto chooses = [&](const Expr& e) {
    return e.is(ExprKind::Select) && !e.arg(0).has_reduce() && !uses_axis(e.arg(0), kernel.column());
  };
  for (const Expr& choice : collect(kernel.body.elements(), chooses)) {
    const Expr is_idle = choice.arg(2).has_reduce() ? choice.arg(0) : ~choice.arg(0);
    if (std::ranges::none_of(assuming(kernel.body, is_idle).elements(), &Expr::has_reduce)) return is_idle;
  }
  return {};
}

KernelBody assuming(const KernelBody& body, const Expr& condition) {
  return body.replaced(condition, boolean(true)).replaced(~condition, boolean(false));
}

Expr scattered_rows(const Kernel& kernel, const Tuning& tuning) {
  const Exprs sums = kernel.reductions();
  const Expr read = sums.size() == 1 && reduced_axes(sums[0]).size() == 1 ? row_factor(kernel, sums[0]) : Expr();
  const Expr row = kernel.row();
  if (!read || row.is_constant() || stride_along(read.arg(0), row)) return {};
  const Expr k = reduced_axes(sums[0])[0];
  const bool is_short = k.arg(0).range().high <= tuning.predicted_run_bytes / byte_size(read.dtype());
  return stride_along(read.arg(0), k).is_one() && is_short ? read : Expr();
}

}  // namespace ingot::lowering

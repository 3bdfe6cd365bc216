#include "compiler/lowering/schedule/tile_rows.h"

#include <algorithm>

#include "compiler/ir/estimate.h"
#include "compiler/ir/reductions.h"

namespace ingot::lowering {
namespace {

// The CPU sees a longer row coming by itself.
constexpr int64_t kMaxPrefetchedBytes = 2048;
// About what a kernel writes while a line comes from another die.
constexpr int64_t kResultBytesAhead = 6 << 10;

// The factor of a product that all columns share, if it is a plain load. Otherwise null.
Expr row_factor(const Kernel& kernel, const Expr& sum) {
  if (!is_product(sum)) return {};
  for (const Expr& factor : sum.arg(0).args()) {
    if (factor.is(ExprKind::Load) && factor.inner_mask() != 0 && !uses_axis(factor, indices(kernel.domain).back()))
      return factor;
  }
  return {};
}

}  // namespace

double own_bytes_of_a_row(const Kernel& kernel) {
  const double rows = estimate_count(remove_axis(kernel.domain, static_cast<int>(kernel.domain.size()) - 1));
  double bytes = 0;
  for (const Expr& sum : collect(kernel.exprs, ExprKind::Reduce)) {
    double count = estimate_count(reduced_extents(sum));
    if (const Expr read = row_factor(kernel, sum); read && reduced_axes(sum).size() > 1)
      count = std::min(count, estimate_count(kernel.operands.at(read.value()).value->shape()) / rows);
    bytes += byte_size(sum.dtype()) * std::max(count, 1.0);
  }
  return bytes;
}

Expr scattered_rows(const Kernel& kernel) {
  const Exprs sums = collect(kernel.exprs, ExprKind::Reduce);
  const Expr read = sums.size() == 1 && reduced_axes(sums[0]).size() == 1 ? row_factor(kernel, sums[0]) : Expr();
  const Expr row = indices(kernel.domain)[kernel.domain.size() - 2];
  if (!read || row.is_constant() || stride_along(read.arg(0), row)) return {};
  const Expr k = reduced_axes(sums[0])[0];

  const bool is_short = k.arg(0).range().high <= kMaxPrefetchedBytes / byte_size(read.dtype());
  return stride_along(read.arg(0), k).is_one() && is_short ? read : Expr();
}

void prefetch_row(Emitter& emitter, const Expr& read) {
  const Expr k = collect({read}, ExprKind::Inner)[0];
  const int64_t line = kCacheLineBytes / byte_size(read.dtype());
  emitter.prepare_indices({read});
  // A row that begins within a line ends in one more.
  emitter.for_range("line", 0, ceil_div(k.arg(0), line) + 1,
                    [&](const Expr& number) { emitter.prefetch(replace(read, k, number * line)); });
}

void prefetch_results(Emitter& emitter, const Kernel& kernel, const Exprs& position, int columns) {
  for (size_t i = 0; i < kernel.targets.size(); ++i) {
    const int64_t element_bytes = byte_size(kernel.targets[i]->dtype());
    const Expr ahead = substitute(kernel.offset(i), position) + kResultBytesAhead / element_bytes;
    emitter.prefetch(load(kernel.targets[i], {ahead}), columns, true);
  }
}

}  // namespace ingot::lowering

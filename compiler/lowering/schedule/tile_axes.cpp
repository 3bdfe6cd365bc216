#include "compiler/lowering/schedule/tile_axes.h"

#include <algorithm>
#include <numeric>

#include "compiler/ir/estimate.h"
#include "compiler/ir/reductions.h"
#include "compiler/lowering/schedule/packing.h"
#include "compiler/lowering/schedule/vector_forms.h"

namespace ingot::lowering {
namespace {

// An axis this long fills its tiles well enough alone.
constexpr int64_t kLongAxis = 24;

// An operand that is contiguous across the joined axes needs no division after all.
void rejoin_rows(Kernel& kernel, const Exprs& row, const Shape& extents) {
  const Expr rest = kernel.row() - (flatten_index(row, extents) - row.back());
  const auto rejoin = [&](const Expr& offset) {
    const Expr joined = replace(offset, row.back(), rest);
    return contains(joined, row[row.size() - 2]) || contains(joined, row[0]) ? offset : joined;
  };
  kernel.body = kernel.body.transformed([&](const Expr& expr, auto) {
    return expr.is(ExprKind::Load) && !expr.is_uniform() ? load(expr.value(), {rejoin(expr.arg(0))}) : Expr();
  });
  for (Store& store : kernel.body.stores) store.offset = rejoin(store.offset);
}

void move_to_rows(Kernel& kernel, const std::vector<int>& row_axes) {
  const int last = static_cast<int>(kernel.domain.size()) - 1;
  Shape domain;
  Shape row_extents;
  Exprs positions(kernel.domain.size());
  for (int axis = 0; axis < last; ++axis) {
    const bool is_row = std::find(row_axes.begin(), row_axes.end(), axis) != row_axes.end();
    if (!is_row) positions[axis] = index(static_cast<int>(domain.size()), kernel.domain[axis]);
    (is_row ? row_extents : domain).push_back(kernel.domain[axis]);
  }
  domain.push_back(product(row_extents));
  const Exprs row = unflatten_index(indices(domain).back(), row_extents);
  for (size_t i = 0; i < row_axes.size(); ++i) positions[row_axes[i]] = row[i];
  domain.push_back(kernel.domain[last]);
  positions[last] = indices(domain).back();
  kernel.reindex(domain, positions);
  if (row_axes.size() > 1) rejoin_rows(kernel, row, row_extents);
}

}  // namespace

Exprs vector_reads(const Expr& reduction, const Expr& column) {
  Exprs reads = collect({reduction.arg(0)}, [](const Expr& expr) { return expr.is(ExprKind::Load); });
  std::erase_if(reads, [&](const Expr& read) { return !uses_axis(read, column); });
  return reads;
}

Exprs outermost_reductions(const Kernel& kernel) {
  return collect(kernel.body.exprs(), [](const Expr& expr) {
    return expr.is(ExprKind::Reduce) || (expr.has_reduce() && (expr.is(ExprKind::When) || expr.is(ExprKind::Load)));
  });
}

bool suits_a_tile(const Kernel& kernel) {
  if (kernel.is_ordered || kernel.domain.empty()) return false;
  const std::vector<Store>& stores = kernel.body.stores;
  const Exprs reductions = outermost_reductions(kernel);
  if (reductions.empty()) return false;
  const DType dtype = reductions[0].dtype();
  if (dtype != DType::F32 && dtype != DType::F64 && dtype != DType::I32 && dtype != DType::I64) return false;
  const Expr column = kernel.column();
  if (!stride_along(stores[0].offset, column).is_one()) return false;
  const auto suits = [&](const Expr& reduction) {
    if (!reduction.is(ExprKind::Reduce) || reduction.dtype() != dtype) return false;
    if (dtype != DType::F32 && !is_product(reduction)) return false;
    const Exprs extents = reduced_extents(reduction);
    const Exprs reads = vector_reads(reduction, column);
    const auto is_dense = [&](const Expr& read) {
      return stride_along(read.arg(0), column).is_one() || can_pack(kernel, reduction, read);
    };
    return !reads.empty() && std::all_of(reads.begin(), reads.end(), is_dense) &&
           std::all_of(extents.begin(), extents.end(), [](const Expr& extent) { return extent.is_uniform(); });
  };
  // A sum of integers is mostly stored narrower, or as a float.
  const auto is_alike = [&](const Store& store) {
    const DType stored = store.target->dtype();
    return stored == dtype || (is_integer(dtype) && is_vector_type(stored) && stored != DType::Bool);
  };
  return std::all_of(reductions.begin(), reductions.end(), suits) &&
         std::all_of(stores.begin(), stores.end(), is_alike);
}

RowChoice choose_rows(Kernel& kernel, int lanes) {
  uint32_t used_by_any = 0;
  uint32_t used_by_all = ~0u;
  for (const Expr& reduction : kernel.reductions()) {
    for (const Expr& read : vector_reads(reduction, kernel.column())) {
      used_by_any |= read.index_mask();
      used_by_all &= read.index_mask();
    }
  }
  const int last = static_cast<int>(kernel.domain.size()) - 1;
  std::vector<int> row_axes;
  for (int axis = 0; axis < last; ++axis) {
    if (!(used_by_any >> axis & 1)) row_axes.push_back(axis);
  }
  const bool load_vectors = row_axes.empty() && last > 0 && !(used_by_all >> (last - 1) & 1);
  if (load_vectors) row_axes = {last - 1};
  // Joining axes costs a division a row, but fills the tiles where the last is short, as a bare batch size may be.
  const auto is_long = [&](const Expr& extent) {
    return extent.is_constant() ? *extent.as_int() >= kLongAxis : extent.weight() > 1;
  };
  if (!row_axes.empty() && (lanes == 1 || is_long(kernel.domain[row_axes.back()]))) row_axes = {row_axes.back()};
  move_to_rows(kernel, row_axes);
  return {load_vectors, row_axes.size() > 1};
}

void join_rows(Kernel& kernel) {
  std::vector<int> row_axes(kernel.domain.size() - 1);
  std::iota(row_axes.begin(), row_axes.end(), 0);
  move_to_rows(kernel, row_axes);
}

}  // namespace ingot::lowering

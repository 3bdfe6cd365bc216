#include "compiler/lowering/schedule/dot_tiles.h"

#include <algorithm>

#include "compiler/ir/reductions.h"
#include "compiler/lowering/schedule/packing.h"
#include "compiler/lowering/schedule/sum_blocks.h"
#include "compiler/lowering/schedule/tile_axes.h"
#include "compiler/lowering/schedule/vector_forms.h"

namespace ingot::lowering {
namespace {

// Summing the lanes of an accumulator costs about as much as this many steps.
constexpr int kMinVectors = 8;
constexpr int kMaxRows = 8;
constexpr int kSpareRegisters = 2;

bool is_contiguous(const Expr& read, const Expr& axis) { return stride_along(read.arg(0), axis).is_one(); }

// The kernel's one product, if it is of two plain loads and long enough. Otherwise null.
Expr long_product(const Kernel& kernel, int lanes) {
  const Exprs sums = outermost_reductions(kernel);
  if (kernel.is_ordered || sums.size() != 1 || !is_product(sums[0]) || sums[0].dtype() != DType::F32) return {};
  const std::optional<Ints> extents = static_shape(reduced_extents(sums[0]));
  if (!extents || element_count(*extents) < int64_t{kMinVectors} * lanes) return {};
  if (extents->back() % lanes != 0 && extents->back() < int64_t{2} * lanes) return {};
  const Exprs& factors = sums[0].arg(0).args();
  const auto is_plain = [](const Expr& factor) { return factor.is(ExprKind::Load) && !factor.is_uniform(); };
  return std::all_of(factors.begin(), factors.end(), is_plain) ? sums[0] : Expr();
}

// The domain is [outer axes..., rows, columns].
DotTiles choose_dot_tiles(const Kernel& kernel, const PlanContext& context) {
  const int64_t columns = *kernel.domain.back().as_int();
  // Each column takes a register for its weights, and one in each row for its accumulator.
  const int64_t rows_that_fit = (context.cpu.registers - kSpareRegisters) / columns - 1;
  DotTiles plan{.lanes = context.cpu.lanes()};
  plan.rows = static_cast<int>(std::min<int64_t>({kMaxRows, rows_that_fit, kernel.row_count().range().high}));
  plan.block_steps = block_steps(kernel.reductions()[0], kSumBlocks, plan.lanes);
  Exprs extents = axes_between(kernel.domain, 0, static_cast<int>(kernel.domain.size()) - 2);
  extents.push_back(ceil_div(kernel.row_count(), plan.rows));
  plan.loops = context.outer_loops(extents);
  if (stores_vectors(kernel.body, columns == 1 ? kernel.row() : kernel.column())) {
    plan.epilogue = columns == 1 ? DotTiles::Epilogue::VectorsOfRows : DotTiles::Epilogue::VectorsOfColumns;
    plan.epilogue_lanes = context.lanes_for(columns == 1 ? plan.rows : columns);
  }
  return plan;
}

}  // namespace

std::optional<DotTiles> plan_dot_tiles(Kernel& kernel, const PlanContext& context) {
  const int lanes = context.cpu.lanes();
  const Expr sum = context.has_fast_vectors() ? long_product(kernel, lanes) : Expr();
  if (!sum || kernel.domain.empty()) return {};
  // A column takes at least two registers.
  const int most_columns = std::min(lanes, context.cpu.registers - kSpareRegisters) / 2;
  const bool has_columns = kernel.domain.size() > 1 && kernel.domain.back().as_int().value_or(lanes) <= most_columns;
  const Expr row = has_columns ? kernel.row() : kernel.column();
  const int side = uses_axis(sum.arg(0).arg(0), row) ? 0 : 1;
  const Expr& left = sum.arg(0).arg(side);
  const Expr& shared = sum.arg(0).arg(1 - side);
  const Expr k = reduced_axes(sum).back();
  const bool packs = has_columns && uses_axis(shared, k) && can_pack(kernel, sum, shared);
  // Constant rows are better packed as the columns of a register tile.
  if (row.arg(0).range().high < 2 || uses_axis(shared, row) || kernel.constant_behind(left) ||
      !is_contiguous(left, k) || !(packs || is_contiguous(shared, k))) {
    return {};
  }
  if (packs)
    kernel.body = kernel.body.replaced(sum, replace(sum, shared, pack(kernel, context.weights, sum, shared, 1)));
  if (!has_columns) kernel.domain.emplace_back(1);
  return choose_dot_tiles(kernel, context);
}

}  // namespace ingot::lowering

#include "compiler/lowering/schedule/tile_panels.h"

#include <algorithm>

#include "compiler/ir/range.h"
#include "compiler/ir/reductions.h"
#include "compiler/lowering/schedule/double_vectors.h"
#include "compiler/lowering/schedule/packing.h"
#include "compiler/lowering/schedule/sum_blocks.h"
#include "compiler/lowering/schedule/tile_axes.h"
#include "compiler/lowering/schedule/vector_forms.h"

namespace ingot::lowering {
namespace {

constexpr int64_t kMaxUnrolledTaps = 7;
// A residual block and its shortcut. The gates of a cell would make too much code.
constexpr size_t kMostUnrolledReductions = 2;

// x86 multiplies halves two or more times as fast as words. It is cheapest to mask the factor that rows share.
const Value* operand_to_mask(const Kernel& kernel, const Cpu& cpu, const Expr& reduction) {
  if (cpu.architecture != Architecture::X86_64 || reduction.dtype() != DType::I32 || !is_product(reduction))
    return nullptr;
  const Exprs& factors = reduction.arg(0).args();
  const Exprs reads = collect({factors[uses_axis(factors[0], kernel.row()) ? 1 : 0]}, ExprKind::Load);
  const bool are_halves = fits(factors[0].range(), DType::I16) && fits(factors[1].range(), DType::I16);
  return are_halves && !reads.empty() ? reads[0].value() : nullptr;
}

ReductionLoop plan_loop(const PanelPlanner& planner, const Expr& reduction, bool may_unroll_steps) {
  const Tuning& tuning = planner.context.cpu.tuning;
  const int64_t depth = reduced_extents(reduction).back().as_int().value_or(0);
  const bool is_matrix_product = is_product(reduction) &&
                                 vector_reads(reduction, planner.kernel.column()).size() == 1 &&
                                 collect({reduction}, ExprKind::Load).size() > 1;
  ReductionLoop loop{.block_steps = block_steps(reduction, is_matrix_product ? kProductBlocks : kSumBlocks)};
  if (planner.may_unroll_taps && depth > 0 && depth <= kMaxUnrolledTaps) {
    loop.unroll = ReductionLoop::Unroll::Taps;
  } else if (unpacks_words(reduction) && !planner.context.favours_size) {
    loop.unroll = ReductionLoop::Unroll::Steps;
    loop.steps = static_cast<int>(depth);
  } else if (may_unroll_steps && depth >= tuning.least_unrolled_steps && depth > tuning.unroll &&
             depth % tuning.unroll == 0) {
    loop.unroll = ReductionLoop::Unroll::Steps;
    loop.steps = tuning.unroll;
  }
  loop.masked_operand = operand_to_mask(planner.kernel, planner.context.cpu, reduction);
  return loop;
}

// Reductions over the same axes share a loop, if one alone has too few accumulators to be busy.
// `is_full` says that this tile does most of the kernel's work.
Tile plan_tile(const PanelPlanner& planner, int rows, int vectors, bool is_full) {
  const Cpu& cpu = planner.context.cpu;
  const Exprs reductions = planner.kernel.reductions();
  const bool shares = planner.may_share_loops && rows == 1 && vectors < busy_accumulators(cpu.tuning);
  const size_t most = shares ? most_accumulators(cpu.registers) / vectors : 1;
  const bool may_unroll_steps = is_full && rows > 1 && planner.lanes > 1 && !planner.context.favours_size &&
                                reductions.size() <= kMostUnrolledReductions;
  Tile tile{rows};
  for (size_t which = 0; which < reductions.size(); ++which) {
    const Expr& reduction = reductions[which];
    const auto has_room = [&](const ReductionLoop& loop) {
      const Expr& other = reductions[loop.reductions[0]];
      return loop.reductions.size() < most && reducer_of(other) == reducer_of(reduction) && !loop.masked_operand &&
             reduced_axes(other) == reduced_axes(reduction);
    };
    auto loop = std::find_if(tile.loops.begin(), tile.loops.end(), has_room);
    if (loop == tile.loops.end()) loop = tile.loops.insert(loop, plan_loop(planner, reduction, may_unroll_steps));
    loop->reductions.push_back(which);
  }
  return tile;
}

}  // namespace

bool unpacks_words(const Expr& reduction) {
  constexpr int64_t kMostFields = 8;
  const Expr field = reduced_axes(reduction).back();
  const auto is_unpacked = [&](const Expr& shift) {
    return uses_axis(shift.arg(1), field) && !uses_axis(shift.arg(0), field);
  };
  return field.arg(0).is_constant() && field.range().high < kMostFields &&
         std::ranges::any_of(collect({reduction}, ExprKind::ShiftRight), is_unpacked);
}

Panel PanelPlanner::plan(TileShape shape, const Expr& rows, int64_t columns) const {
  const auto vectors = static_cast<int>((columns + lanes - 1) / lanes);
  const bool sums_doubles = kernel.reductions()[0].dtype() == DType::F64;
  Panel panel{vectors, lanes == 1     ? 1
                       : sums_doubles ? lanes_for_double_body(kernel, context.cpu)
                                      : context.lanes_for(columns)};
  panel.full_tile = plan_tile(*this, shape.rows, vectors, vectors == shape.vectors);
  const Expr rest = rows % shape.rows;
  if (rest.is_zero()) return panel;
  // A tile this low is bound by latency, so one with fewer rows would be no faster.
  const int low = std::max(1, busy_accumulators(context.cpu.tuning) / vectors);
  if (!rest.is_constant() && low < shape.rows - 1 && !context.favours_size)
    panel.last_tiles.push_back(plan_tile(*this, low, vectors, false));
  panel.last_tiles.push_back(
      plan_tile(*this, static_cast<int>(rest.as_int().value_or(shape.rows - 1)), vectors, false));
  return panel;
}

}  // namespace ingot::lowering

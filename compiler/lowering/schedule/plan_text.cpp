// Prints plans. What is left at its default is not printed.
#include <fmt/core.h>

#include "compiler/ir/reductions.h"
#include "compiler/ir/scalar.h"
#include "compiler/loop_ir/types.h"
#include "compiler/lowering/schedule/plan.h"
#include "compiler/support/join.h"

namespace ingot::lowering {
namespace {

std::string list(const Exprs& exprs) {
  std::vector<std::string> texts;
  for (const Expr& expr : exprs) texts.push_back(to_string(expr));
  return "[" + join(texts) + "]";
}

// ", label value", or nothing.
std::string field(const char* label, int64_t value, int64_t unremarkable = 1) {
  return value == unremarkable ? "" : fmt::format(", {} {}", label, value);
}

std::string flag(const char* label, bool is_set) { return is_set ? fmt::format(", {}", label) : ""; }

std::string describe(const OuterLoops& loops) {
  return "loops " + list(loops.extents) + field("task axes", loops.task_axes, 0);
}

std::string describe(const Vectors& vectors) {
  return field("lanes", vectors.lanes) + field("lane bytes", vectors.lane_bytes, 4);
}

std::string describe(const RowCopy& copy) {
  Exprs extents;
  for (const Expr& axis : copy.axes) extents.push_back(axis.arg(0));
  return list(extents) + flag("test each run", copy.is_guard_per_run) + describe(copy.vectors) +
         field("unroll", copy.unroll);
}

std::string describe(const ReductionLoop& loop) {
  std::vector<std::string> numbers;
  for (const size_t which : loop.reductions) numbers.push_back(fmt::format("#{}", which));
  return "reduce " + join(numbers, " ") + flag("unroll taps", loop.unroll == ReductionLoop::Unroll::Taps) +
         field("unroll", loop.steps) + field("blocks of", loop.block_steps, 0) +
         flag("multiply halves", loop.masked_operand != nullptr);
}

class PlanPrinter {
 public:
  std::string print(const KernelPlan& plan) {
    std::visit([&](const auto& loops) { print(loops); }, plan.loops);
    if (plan.threading) line(1, "threads, tasks " + to_string(plan.threading->task_count));
    if (!plan.fuses_multiply_add) line(1, "no fused multiply-add");
    if (plan.keeps_loops) line(1, "no further unrolling");
    return text_;
  }

 private:
  void line(size_t depth, const std::string& words) { text_ += std::string(2 * depth, ' ') + words + "\n"; }

  void print(const PlainLoops& plan) {
    line(1, "plain" + describe(plan.vectors) + field("unroll", plan.unroll) + field("pieces of", plan.piece_length, 0) +
                flag("overlap", plan.may_overlap));
    line(2, describe(plan.loops));
    for (const PlainReduction& each : plan.reductions) {
      line(2, fmt::format("{} {}", to_string(reducer_of(each.reduction)), list(reduced_extents(each.reduction))) +
                  field("vectors along axis", each.vector_axis, -1) + field("lanes", each.lanes) +
                  field("accumulators", each.accumulators) + field("unroll", each.unroll) +
                  field("blocks of", each.block_steps, 0));
    }
  }

  void print(const Transpose& plan) {
    line(1, fmt::format("transpose axis {}, lanes {}, strips of {}", plan.axis, plan.lanes, plan.strip_columns));
    line(2, describe(plan.loops));
  }

  void print(const RegisterTiles& plan) {
    line(1, "register tiles" + field("lanes", plan.lanes) +
                field("packed columns", plan.is_all_packed ? plan.packed_columns : 0, 0) +
                flag("buffered epilogue", plan.buffers_epilogue) +
                flag("skip idle rows", static_cast<bool>(plan.is_idle_row)));
    if (plan.one_row_nest) print(*plan.one_row_nest);
    print(plan.nest);
  }

  void print(const TileNest& nest) {
    line(2, fmt::format("rows {}, {}", to_string(nest.rows), describe(nest.loops)));
    if (!nest.tiles_per_block.is_one()) line(3, "tiles in a block " + to_string(nest.tiles_per_block));
    if (nest.weight_prefetchers) line(3, fmt::format("prefetch weights in {} parts", nest.weight_prefetchers));
    if (nest.prefetched_rows) line(3, "prefetch rows");
    if (!nest.epilogue_prefetches.empty())
      line(3, fmt::format("prefetch for the epilogue, tensors {}", nest.epilogue_prefetches.size()));
    if (nest.result_prefetch_bytes) line(3, fmt::format("prefetch results {} bytes ahead", nest.result_prefetch_bytes));
    if (nest.sparse_factor) line(3, "skip zeros");
    if (nest.listed_tiles) line(3, fmt::format("skip zero steps, listed for {} tiles", nest.listed_tiles));
    for (const Panel* panel : {&nest.full_panel, &nest.last_panel}) {
      if (panel->vectors == 0) continue;
      const std::string prefix = panel == &nest.last_panel ? "last columns: " : "";
      print(prefix, panel->full_tile, panel->vectors);
      for (const Tile& tile : panel->last_tiles) print(prefix + "last rows: ", tile, panel->vectors);
    }
  }

  void print(const std::string& prefix, const Tile& tile, int vectors) {
    std::vector<std::string> loops;
    for (const ReductionLoop& loop : tile.loops) loops.push_back(describe(loop));
    line(3, fmt::format("{}tile {} x {}: {}", prefix, tile.rows, vectors, join(loops, "; ")));
  }

  void print(const DotTiles& plan) {
    line(1, fmt::format("dot tiles, lanes {}, rows {}", plan.lanes, plan.rows) +
                field("blocks of", plan.block_steps, 0) +
                flag("epilogue along rows", plan.epilogue == DotTiles::Epilogue::VectorsOfRows) +
                flag("epilogue along columns", plan.epilogue == DotTiles::Epilogue::VectorsOfColumns));
    line(2, describe(plan.loops));
  }

  void print(const IntegerTiles& plan) {
    line(1, "integer tiles, " + loop::to_string(plan.format) + field("lanes", plan.lanes) +
                field("step depth", plan.step_depth()) + field("packed columns", plan.packed_columns) +
                flag("buffered epilogue", plan.buffers_epilogue));
    for (const RowBuffer& buffer : plan.row_buffers) {
      line(2, fmt::format("rows of {} {}: copy {}", buffer.length, to_string(buffer.anywhere.element.dtype()),
                          describe(buffer.anywhere)));
      if (buffer.is_interior) line(3, "away from padding: copy " + describe(buffer.interior));
    }
    for (const IntegerProduct& product : plan.products) {
      line(2, fmt::format("product of {} steps", product.steps) + field("unroll", product.unroll) +
                  field("weight offset", product.weight_offset, 0));
    }
    if (plan.one_row_nest) print(*plan.one_row_nest);
    print(plan.nest);
  }

  void print(const IntegerNest& nest) {
    line(2, fmt::format("rows {}, {}, tile {} x {}", to_string(nest.rows), describe(nest.loops), nest.tile_rows,
                        nest.vectors) +
                flag("prefetch weights", nest.prefetches_weights));
  }

  std::string text_;
};

}  // namespace

std::string to_string(const KernelPlan& plan) { return PlanPrinter().print(plan); }

}  // namespace ingot::lowering

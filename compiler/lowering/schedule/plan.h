// A kernel's plan: every choice about its loops, as data. schedule/ makes it, and emit/ spells it as loop IR.
// docs/architecture.md defines the words: tile, panel, accumulator, epilogue, task.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "compiler/loop_ir/loop_ir.h"
#include "compiler/lowering/schedule/kernel.h"

namespace ingot::lowering {

// The outermost loops, whose iterations are independent.
struct OuterLoops {
  Exprs extents;
  // Each position on this many of the first axes is a task, which any thread may run. 0 on one thread.
  int task_axes = 0;

  Exprs task_extents() const;
};

struct Vectors {
  int lanes = 1;
  // Narrower integers are widened to this as they are loaded.
  int lane_bytes = 4;
};

// ---- Plain loops ----

// A reduction outside a tile.
struct PlainReduction {
  Expr reduction;
  // The steps in a block of a long sum; see sum_blocks.h. 0 for no blocks.
  int block_steps = 0;
  // The rest is for making one scalar. To make a vector of results, a reduction just loops over its axes.
  // The number of the Inner axis that vectors lie along. -1 for none.
  int vector_axis = -1;
  int lanes = 1;
  // More than one hides the latency of an addition.
  int accumulators = 1;
  // Without vectors: the steps in an iteration.
  int unroll = 1;
};

// The body, once for each position or each vector of positions.
struct PlainLoops {
  // With vectors or unrolling, the last of these counts the pieces of a row. Otherwise they are the domain.
  OuterLoops loops;
  Vectors vectors;
  // Without vectors: the positions in an iteration.
  int unroll = 1;
  // The length of the pieces that a row is cut into, to make tasks. 0 for whole rows.
  int64_t piece_length = 0;
  // Whether a row may end with a whole vector that repeats some positions, in place of a partial one.
  bool may_overlap = false;
  std::vector<PlainReduction> reductions;
};

// A copy that reads along `axis` and writes along the last axis. It works through strips of a few columns, so that
// each cache line is fetched once.
struct Transpose {
  OuterLoops loops;
  int axis = 0;
  int lanes = 1;
  int strip_columns = 1;
};

// ---- Register tiles ----

// One loop over reduced axes, for a whole tile.
struct ReductionLoop {
  enum class Unroll : uint8_t {
    None,
    // All of a window's short last axis. Neighbouring rows then share the vectors that they both read.
    Taps,
    // `steps` of the last axis in each iteration, which may be all.
    Steps,
  };
  // The ones that share the loop, as indices into Kernel::reductions().
  std::vector<size_t> reductions;
  Unroll unroll = Unroll::None;
  int steps = 1;
  // See sum_blocks.h.
  int block_steps = 0;
  // If not null, the factors fit 16 bits and are multiplied by a Dot. This tensor's factor gets high halves of zero.
  const Value* masked_operand = nullptr;
};

struct Tile {
  int rows = 1;
  std::vector<ReductionLoop> loops;
};

struct Panel {
  // 0 if there is no such panel.
  int vectors = 0;
  // Of the loop that runs a buffered epilogue.
  int epilogue_lanes = 1;
  Tile full_tile;
  // For the rows left over, lowest first. The first with enough rows runs, and repeats the last row to fill up.
  std::vector<Tile> last_tiles;
};

// Loops over outer axes, blocks of rows, panels, and the tiles of a block, in that order.
struct TileNest {
  Expr rows;
  // The last two count blocks and panels.
  OuterLoops loops;
  Expr tiles_per_block;
  Panel full_panel;
  // For the columns left over. If their number is free it is one vector wide, and runs as often as needed.
  Panel last_panel;
  // This many tiles of a block each prefetch a part of the next panel's weights. 0 for none.
  int64_t weight_prefetchers = 0;
  // A load of rows that the CPU cannot predict, which are prefetched a block ahead. May be null.
  Expr prefetched_rows;
  // The loads that a tile prefetches before its reduction: of the epilogue's operands, and of its results' places.
  Exprs epilogue_prefetches;
  // How far ahead results are prefetched for writing. 0 for not at all.
  int64_t result_prefetch_bytes = 0;
  // The steps at which this factor is zero are left out. May be null.
  Expr sparse_factor;
  // With a sparse factor: how many of the listed steps ahead weights are prefetched.
  int sparse_prefetch_steps = 0;
  // For each reduction, or for none: a tile leaves out the steps at which this factor is zero in all its rows.
  Exprs sparse_tile_factors;
  // With those: the most tiles that a block may have.
  int64_t listed_tiles = 0;
};

// Vectors of results, for a domain of [outer axes..., rows, columns].
struct RegisterTiles {
  int lanes = 1;
  // The columns in a panel of packed weights.
  int64_t packed_columns = 0;
  // Whether all that the reductions read as vectors is packed. Then no load is partial.
  bool is_all_packed = true;
  // Whether the accumulators go to the stack, and the epilogue is a loop over them, so that its code appears once.
  bool buffers_epilogue = true;
  // Holds in the rows whose results need no reduction, as at a padded step of a recurrent cell. May be null.
  Expr is_idle_row;
  TileNest nest;
  // Runs in place of `nest` when a free number of rows turns out to be 1.
  std::optional<TileNest> one_row_nest;
};

// Vectors along the reduction of one product, for a domain of [outer axes..., rows, few columns].
struct DotTiles {
  enum class Epilogue : uint8_t { Scalars, VectorsOfRows, VectorsOfColumns };
  // The last counts tiles.
  OuterLoops loops;
  int lanes = 1;
  int rows = 1;
  // See sum_blocks.h.
  int block_steps = 0;
  Epilogue epilogue = Epilogue::Scalars;
  int epilogue_lanes = 1;
};

// ---- Integer tiles; see integer_tiles.h ----

// Copies `element` at each position of the Inner `axes`. A run is all the positions of the last axis.
struct RowCopy {
  Exprs axes;
  Expr element;
  // Whether the element is a When whose condition is tested once for a run.
  bool is_guard_per_run = false;
  Vectors vectors;
  // Without vectors: the elements in an iteration.
  int unroll = 1;
};

// A tile's rows, on the stack.
struct RowBuffer {
  // The elements in a row, with the zeros that fill its last step.
  int64_t length = 0;
  RowCopy anywhere;
  // For a row that meets no padding, which is where `is_interior` holds. Unused if that is null.
  RowCopy interior;
  Expr is_interior;
};

struct IntegerProduct {
  // What stands for its total in the kernel's body.
  Expr total;
  size_t row_buffer = 0;
  int64_t steps = 0;
  int unroll = 1;
  // The operand that holds the packed weights.
  Value* weights = nullptr;
  // What the accumulator of the kernel's column starts from.
  Expr start;
  // Added to each weight as it is widened.
  int weight_offset = 0;
};

// Loops over blocks of panels, tiles of rows, and the panels of a block, in that order.
struct IntegerNest {
  Expr rows;
  // Blocks and tiles.
  OuterLoops loops;
  int tile_rows = 1;
  int vectors = 1;
  int64_t panels_per_block = 1;
  // Whether a last tile that lacks rows starts earlier. Otherwise it repeats the last row.
  bool overlaps_last_tile = false;
  // Whether the tiles of a block each prefetch a part of the next block's weights.
  bool prefetches_weights = false;
};

// Dot products of narrow integers, for a domain of [rows, columns].
struct IntegerTiles {
  loop::DotFormat format = loop::DotFormat::Halves;
  int lanes = 1;
  // The words of one column's weights in a step. With more than one they fill a vector, and accumulators are scalars.
  int step_words = 1;
  int64_t packed_columns = 0;
  bool buffers_epilogue = true;
  std::vector<RowBuffer> row_buffers;
  std::vector<IntegerProduct> products;
  IntegerNest nest;
  std::optional<IntegerNest> one_row_nest;

  // The terms that a step adds to each total.
  int step_depth() const { return 4 * step_words; }
};

// ---- The whole ----

struct Threading {
  // About how many operations a call takes. With fewer than `least_work` it stays on its own thread.
  Expr work;
  int64_t least_work = 0;
  Expr task_count;
};

struct KernelPlan {
  std::variant<PlainLoops, Transpose, RegisterTiles, DotTiles, IntegerTiles> loops;
  std::optional<Threading> threading;
  // Whether a product and the sum after it may be one multiply-add, which rounds once.
  bool fuses_multiply_add = false;
  // See loop::Function.
  bool keeps_loops = false;
};

// For --dump-ir and for tests. Each line is indented, and ends with a line feed.
std::string to_string(const KernelPlan& plan);

}  // namespace ingot::lowering

#include "compiler/lowering/schedule/register_tiles.h"

#include <algorithm>
#include <bit>

#include "compiler/ir/estimate.h"
#include "compiler/ir/reductions.h"
#include "compiler/lowering/schedule/column_constants.h"
#include "compiler/lowering/schedule/double_vectors.h"
#include "compiler/lowering/schedule/packing.h"
#include "compiler/lowering/schedule/sparse_row.h"
#include "compiler/lowering/schedule/tile_axes.h"
#include "compiler/lowering/schedule/tile_panels.h"
#include "compiler/lowering/schedule/tile_rows.h"
#include "compiler/lowering/schedule/tile_shape.h"
#include "compiler/lowering/schedule/vector_forms.h"

namespace ingot::lowering {
namespace {

// Weights up to this size stay in the L2 cache from one row of tiles to the next. Larger ones are worth prefetching,
// and each panel of them is used for a block of rows that takes a share of that cache.
constexpr double kCachedWeightBytes = 160 << 10;
constexpr double kRowBlock = 9.0 / 16;

// Guesses for a free number of rows, and of tiles.
constexpr int64_t kTypicalRows = 96;
constexpr int64_t kTypicalTiles = 48;
constexpr int64_t kMinTilesToSplit = 16;
constexpr int64_t kLeastDepthToPrefetch = 64;
// A product of a few sizes. Any other count of rows has been computed from the length of a sequence.
constexpr int kPlainSizeWeight = 5;
// For all the tiles of a block. Each takes two bytes of the stack.
constexpr double kMostListedSteps = 20 << 10;
// For the two operands.
constexpr int kAddressRegisters = 2;

class TilePlanner {
 public:
  TilePlanner(Kernel& kernel, const PlanContext& context)
      : kernel_(kernel), context_(context), cpu_(context.cpu), dtype_(kernel.reductions()[0].dtype()) {
    plan_.lanes = is_vector_type(dtype_) ? cpu_.lanes() : lanes_for_double_sums(kernel, cpu_);
    favours_speed_ = plan_.lanes > 1 && !context.favours_size;
    has_scalar_integers_ = plan_.lanes == 1 && dtype_ == DType::I32 && !context.favours_size;
  }

  RegisterTiles run() {
    const RowChoice choice = choose_rows(kernel_, plan_.lanes);
    const Expr rows = kernel_.row_count();
    unpacks_words_ = favours_speed_ && std::ranges::any_of(kernel_.reductions(), unpacks_words);
    const int64_t settled = settled_panel_width(kernel_, context_.weights);
    const int64_t given = settled > 0 && settled % plan_.lanes == 0   ? settled
                          : context_.shares_weights || unpacks_words_ ? kCommonPackedColumns
                                                                      : 0;
    // WebAssembly has a small stack.
    if (favours_speed_ && !context_.is_small_core() && cpu_.architecture != Architecture::Wasm32)
      sparse_tile_factors_ = sparse_tile_factors(kernel_, plan_.lanes);
    problem_ = {.rows = rows.as_int().value_or(kTypicalRows),
                .columns = estimate(columns()),
                .lanes = plan_.lanes,
                .registers = has_scalar_integers_ ? cpu_.tuning.general_registers - kAddressRegisters : cpu_.registers,
                .has_fma = cpu_.has(kFma) && is_float(dtype_),
                .packed_columns = given > 0 || columns().is_constant() ? given : plan_.lanes,
                .rows_load_vectors = choice.load_vectors,
                .has_row_pointers = choice.are_joined || !rows.is_constant() || !sparse_tile_factors_.empty(),
                .favours_size = context_.favours_size};
    const TileShape shape = choose_shape(problem_);
    // One row reads several narrow panels side by side, because memory serves several streams faster than one.
    const int packed_vectors = shape.rows == 1 && plan_.lanes > 1 ? 2 - shape.vectors % 2 : shape.vectors;
    if (given == 0) problem_.packed_columns = int64_t{packed_vectors} * plan_.lanes;
    plan_.packed_columns = problem_.packed_columns;
    if (favours_speed_ && rows.range().low <= 1) sparse_factor_ = sparse_factor(kernel_, plan_.lanes);
    pack_weights();
    if (has_scalar_integers_) join_column_constants(kernel_);
    reductions_ = kernel_.reductions();
    // Only a buffered epilogue skips the rows that a last tile repeats.
    plan_.buffers_epilogue =
        kernel_.is_in_place ||
        !((favours_speed_ || has_scalar_integers_) && reductions_.size() == 1 &&
          has_short_epilogue(kernel_.body, is_float(dtype_) ? kShortFloatEpilogue : kShortIntegerEpilogue,
                             plan_.lanes));
    if (plan_.buffers_epilogue && favours_speed_) plan_.is_idle_row = idle_rows(kernel_);

    // One row is bound by the speed of loading weights, and needs a tile of its own to reach it.
    const bool is_multiple = rows.is_constant() || (rows.is(ExprKind::Mul) && rows.args().back().is_constant());
    // A window slides over many rows. Rows that load their own vectors are a window's too, unless they are the batch.
    const bool are_many = choice.load_vectors
                              ? kernel_.domain.size() > 2
                              : reduced_axes(reductions_[0]).size() > 1 && rows.weight() > kPlainSizeWeight;
    if (!is_multiple && !are_many && !context_.favours_size && !equal(rows, 1).is_false())
      plan_.one_row_nest = plan_nest(choose_one_row_tile(), 1);
    plan_.nest = plan_nest(shape, rows);
    // A buffered epilogue's vectors may overlap, and would then straddle the table's groups.
    if (context_.is_small_core() && plan_.lanes > 1 && dtype_ == DType::I32 && !plan_.buffers_epilogue)
      join_column_constants(kernel_, plan_.lanes);
    return plan_;
  }

 private:
  const Expr& columns() const { return kernel_.domain.back(); }
  double share_of_l2(double share) const { return share * static_cast<double>(cpu_.caches.l2_bytes); }

  // Each vector of unpacked weights also holds its word, its scale and its offset in registers.
  TileShape choose_shape(TileProblem problem) const {
    const int most_vectors = cpu_.registers / (problem.rows == 1 ? 8 : 16);
    if (unpacks_words_)
      problem.columns = std::min<int64_t>(problem.columns, int64_t{std::max(2, most_vectors)} * plan_.lanes);
    return choose_tile(problem, cpu_.tuning);
  }

  TileShape choose_one_row_tile() const {
    TileProblem problem = problem_;
    problem.rows = 1;
    // A kernel that runs backwards on every other call finds the weights of its first tasks still in the cache, and
    // finds more of them if tasks are small. So its tile is the narrowest that keeps the multipliers busy, counting
    // the accumulators of all its reductions. It is never less than a packed panel, which the CPU fetches whole.
    if (!kernel_.is_reversed.is_false()) {
      const int64_t busy = plan_.lanes * std::max<int64_t>(2, busy_accumulators(cpu_.tuning) / std::ssize(reductions_));
      problem.columns = std::min(problem.columns, std::max(busy, plan_.packed_columns));
    }
    return choose_shape(problem);
  }

  void pack_weights() {
    kernel_.body = kernel_.body.transformed([&](const Expr& reduction, auto) -> Expr {
      if (!reduction.is(ExprKind::Reduce)) return {};
      Expr packed = reduction;
      for (const Expr& read : vector_reads(reduction, kernel_.column())) {
        if (can_pack(kernel_, reduction, read)) {
          packed = replace(packed, read, pack(kernel_, context_.weights, reduction, read, plan_.packed_columns));
        } else {
          plan_.is_all_packed = false;
        }
      }
      return packed;
    });
  }

  double weight_bytes() const {
    double column_bytes = 0;
    for (const Expr& reduction : reductions_)
      column_bytes += byte_size(dtype_) * estimate_count(reduced_extents(reduction));
    // Packed weights may differ along the outer axes too, as those of Winograd's points do.
    Shape matrices;
    for (const Expr& axis : axes_between(indices(kernel_.domain), 0, static_cast<int>(kernel_.domain.size()) - 2)) {
      const auto varies = [&](const Expr& read) { return !axis.is_constant() && uses_axis(read, axis); };
      if (plan_.is_all_packed && std::ranges::any_of(vector_reads(reductions_[0], kernel_.column()), varies))
        matrices.push_back(axis.arg(0));
    }
    return column_bytes * static_cast<double>(problem_.columns) * estimate_count(matrices);
  }

  int64_t most_tiles_in_a_block(TileShape shape) const {
    if (cpu_.caches.l2_bytes == 0 || weight_bytes() <= kCachedWeightBytes) return 1;
    const double tile_bytes = own_bytes_of_a_row(kernel_) * shape.rows;
    return std::max<int64_t>(2, static_cast<int64_t>(share_of_l2(kRowBlock) / tile_bytes));
  }

  TileNest plan_nest(TileShape shape, const Expr& rows) const {
    TileNest nest{rows};
    const Expr tiles = ceil_div(rows, shape.rows);
    int64_t block = most_tiles_in_a_block(shape);
    if (shape.rows > 1 && !sparse_tile_factors_.empty()) {
      double depth = 0;
      for (const Expr& reduction : reductions_) depth += estimate_count(reduced_extents(reduction));
      block = std::clamp<int64_t>(static_cast<int64_t>(kMostListedSteps / depth), 1, block);
      nest.sparse_tile_factors = sparse_tile_factors_;
      nest.listed_tiles = std::min(block, tiles.range().high);
    }
    // Blocks are of equal size, since a short last one would read all the weights for little.
    // An even number of them lets two threads each keep their own rows from one kernel to the next. That is not worth
    // reading large weights twice where one block would do.
    const int64_t least_split =
        weight_bytes() > share_of_l2(0.5) ? std::max(block + 1, kMinTilesToSplit) : kMinTilesToSplit;
    const Expr is_even = less_equal(least_split, tiles) & less(1, context_.threads);
    const Expr blocks = block > 1 && context_.uses_threads
                            ? select(is_even, ceil_div(tiles, 2 * block) * 2, ceil_div(tiles, block))
                            : ceil_div(tiles, block);
    nest.tiles_per_block = block == 1 ? Expr(1) : ceil_div(tiles, blocks);
    if (favours_speed_ && shape.rows > 1 && cpu_.caches.l2_bytes > 0) plan_prefetches(nest, tiles, block);
    // Unpacking takes about as long as fetching, and the two must overlap.
    if (unpacks_words_ && shape.rows == 1 && plan_.is_all_packed && !context_.is_small_core())
      nest.weight_prefetchers = 1;
    if (sparse_factor_ && rows.is_one()) {
      nest.sparse_factor = sparse_factor_;
      nest.sparse_prefetch_steps = kSparsePrefetchSteps;
    }

    const int width = shape.vectors * plan_.lanes;
    Exprs extents = axes_between(kernel_.domain, 0, static_cast<int>(kernel_.domain.size()) - 2);
    extents.insert(extents.end(), {blocks, ceil_div(columns(), width)});
    nest.loops = context_.outer_loops(extents);
    const PanelPlanner panels{
        .kernel = kernel_,
        .context = context_,
        .lanes = plan_.lanes,
        .may_unroll_taps = problem_.rows_load_vectors && (plan_.lanes > 1 || has_scalar_integers_),
        .may_share_loops = favours_speed_ && sparse_tile_factors_.empty()};
    nest.full_panel = panels.plan(shape, rows, width);
    if (const Expr rest = columns() % width; !rest.is_zero())
      nest.last_panel = panels.plan(shape, rows, rest.as_int().value_or(plan_.lanes));
    return nest;
  }

  void plan_prefetches(TileNest& nest, const Expr& tiles, int64_t block) const {
    const auto parts = static_cast<int64_t>(
        std::bit_floor<uint64_t>(std::min({block, estimate(tiles, kTypicalTiles), plan_.packed_columns})));
    if (plan_.is_all_packed && block > 1 && parts > 0 && plan_.packed_columns % parts == 0)
      nest.weight_prefetchers = parts;
    // Results that overflow L2 may be in another core's cache, where a write is slow to reach them.
    if (block == 1 && byte_size(dtype_) * estimate_count(kernel_.domain, 1) >= share_of_l2(1))
      nest.result_prefetch_bytes = cpu_.tuning.write_prefetch_bytes;
    // A panel's results are a few lines of each row, which the CPU does not foresee. A long reduction hides the wait.
    const bool is_large = byte_size(dtype_) * estimate_count(kernel_.domain) >= share_of_l2(1.0 / 8);
    if (is_large && estimate_count(reduced_extents(reductions_[0])) >= kLeastDepthToPrefetch)
      nest.epilogue_prefetches = epilogue_rows(kernel_, nest.result_prefetch_bytes == 0);
    if (columns().is_constant()) nest.prefetched_rows = scattered_rows(kernel_, cpu_.tuning);
  }

  Kernel& kernel_;
  const PlanContext& context_;
  const Cpu& cpu_;
  // Of the accumulators.
  DType dtype_;
  bool favours_speed_ = false;
  bool unpacks_words_ = false;
  // As on a microcontroller, where the accumulators share the general registers with addresses.
  bool has_scalar_integers_ = false;
  TileProblem problem_;
  Exprs reductions_;
  Expr sparse_factor_;
  Exprs sparse_tile_factors_;
  RegisterTiles plan_;
};

}  // namespace

std::optional<RegisterTiles> plan_register_tiles(Kernel& kernel, const PlanContext& context) {
  if (!suits_a_tile(kernel)) return {};
  return TilePlanner(kernel, context).run();
}

}  // namespace ingot::lowering

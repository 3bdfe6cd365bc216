// Register tiles, for products, convolutions, pooling and any other reduction that vectorises along the results.
//
// A tile keeps rows x vectors totals in registers through the reduction, so each load serves many multiply-adds. A
// kernel with several reductions, such as the gates of an LSTM, runs them all for one tile. The rest of its formula,
// the epilogue, then works on the totals: straight from the registers if it is short, and else in a loop over a copy
// on the stack, so that its code appears once.
//
// The loops around a tile are: outer axes, blocks of rows, panels of columns, tiles of the block.
// Weak spot: the reduction is never split, so one far deeper than the cache streams its operands from memory.
#include <algorithm>
#include <bit>
#include <optional>

#include "compiler/ir/estimate.h"
#include "compiler/ir/reductions.h"
#include "compiler/lowering/emit/operators.h"
#include "compiler/lowering/emit/tile_loop.h"
#include "compiler/lowering/schedule/packing.h"
#include "compiler/lowering/schedule/schedule.h"
#include "compiler/lowering/schedule/sparse_row.h"
#include "compiler/lowering/schedule/tile_axes.h"
#include "compiler/lowering/schedule/tile_rows.h"
#include "compiler/lowering/schedule/tile_shape.h"

namespace ingot::lowering {
namespace {

// Weights of this size stay in the second-level cache from one row of tiles to the next.
constexpr double kCachedWeightBytes = 160 << 10;
// With larger weights, this much of the other operand is worked through for each panel.
constexpr double kRowBlockBytes = 144 << 10;
// All CPUs of a library read one copy of the weights.
constexpr int64_t kCommonPanelWidth = 16;
constexpr int64_t kTypicalRows = 96;
constexpr int64_t kMinTilesToSplit = 16;
constexpr int kShortEpilogue = 8;
// With fewer totals than this, a tile waits for the latency of its multiply-adds.
constexpr int kBusyTotals = 8;
// Results this large are not in the core's own cache, and may be in another's.
constexpr double kStreamedResultBytes = 256 << 10;

class Tiler {
 public:
  Tiler(Emitter& emitter, Kernel& kernel, Tasks& tasks)
      : emitter_(emitter),
        kernel_(kernel),
        tasks_(tasks),
        dtype_(kernel.targets[0]->dtype()),
        lanes_(is_vector_type(dtype_) ? emitter.unit.cpu.lanes() : 1) {}

  void run() {
    Cpu cpu = emitter_.unit.cpu;
    cpu.vector_bytes = 4 * lanes_;
    if (!is_float(dtype_)) cpu.features &= ~kFma;
    const RowChoice choice = choose_rows(kernel_, lanes_);
    const Expr rows = kernel_.domain[kernel_.domain.size() - 2];
    const bool is_multi_cpu = emitter_.unit.module.target.cpus.size() > 1;
    problem_.rows = rows.as_int().value_or(kTypicalRows);
    problem_.columns = estimate(column_count());
    problem_.rows_load_vectors = choice.load_vectors;
    problem_.has_row_pointers = choice.are_joined || !rows.is_constant();
    problem_.favours_size = emitter_.unit.options.optimize_size;
    problem_.panel_width = is_multi_cpu ? kCommonPanelWidth : column_count().is_constant() ? 0 : lanes_;
    favours_speed_ = lanes_ > 1 && !problem_.favours_size;
    const TileShape shape = choose_tile(problem_, cpu);
    // One row reads several narrow panels side by side, because memory serves several streams faster than one.
    const int panel_vectors = shape.rows == 1 && lanes_ > 1 ? 2 - shape.vectors % 2 : shape.vectors;
    if (!is_multi_cpu) problem_.panel_width = int64_t{panel_vectors} * lanes_;
    if (favours_speed_ && rows.range().low <= 1) sparse_factor_ = sparse_factor(kernel_, lanes_);
    pack_weights();
    reductions_ = collect(kernel_.exprs, ExprKind::Reduce);

    // One row is bound by the speed of loading weights, and needs a tile of its own to get it.
    const bool is_multiple = rows.is_constant() || (rows.is(ExprKind::Mul) && rows.args().back().is_constant());
    const bool may_be_one_row = !is_multiple && !problem_.rows_load_vectors && !problem_.favours_size;
    TileProblem single = problem_;
    single.rows = 1;
    // Gates keep a narrow tile busy together, and short tasks let a reversed pass find more of them in the cache. A
    // part of a panel would not do: the CPU fetches the rest of it too.
    if (!kernel_.is_reversed.is_false()) {
      const int64_t busy = lanes_ * std::max<int64_t>(2, kBusyTotals / std::ssize(reductions_));
      single.columns = std::min(single.columns, std::max(busy, problem_.panel_width));
    }
    tasks_.branch(
        may_be_one_row ? equal(rows, 1) : boolean(false), [&] { emit_tiles(choose_tile(single, cpu), 1); },
        [&] { emit_tiles(shape, rows); });
  }

 private:
  // The columns that one tile covers.
  struct Panel {
    Expr start;
    Expr count;
    int vectors;
  };

  Expr column_count() const { return kernel_.domain.back(); }
  Expr column() const { return indices(kernel_.domain).back(); }
  Expr lanes_in(const Panel& panel, int vector) const { return minimum(panel.count - vector * lanes_, lanes_); }

  Exprs position(const Expr& row, const Expr& column) const {
    Exprs all = outer_;
    all.insert(all.end(), {row, column});
    return all;
  }

  void pack_weights() {
    const Expr columns = column();
    kernel_.exprs = transform(kernel_.exprs, [&](const Expr& reduction, auto) -> Expr {
      if (!reduction.is(ExprKind::Reduce)) return {};
      Expr packed = reduction;
      for (const Expr& read : vector_reads(reduction, columns)) {
        if (can_pack(kernel_, reduction, read)) {
          packed = replace(packed, read, pack(kernel_, emitter_.unit.weights, reduction, read, problem_.panel_width));
        } else {
          is_all_packed_ = false;
        }
      }
      return packed;
    });
  }

  int64_t tiles_in_a_block() const {
    double row_bytes = 0;
    for (const Expr& reduction : reductions_)
      row_bytes += byte_size(dtype_) * estimate_count(reduced_extents(reduction));
    if (row_bytes * static_cast<double>(problem_.columns) <= kCachedWeightBytes) return 1;
    return std::max<int64_t>(2, static_cast<int64_t>(kRowBlockBytes / (own_bytes_of_a_row(kernel_) * shape_.rows)));
  }

  void for_panel(const Expr& number, FunctionRef<void(const Panel&)> body) {
    const int width = shape_.vectors * lanes_;
    const Expr whole = column_count() / width;
    const Expr rest = column_count() % width;
    const auto last_panel = [&] {
      const Expr vectors = ceil_div(rest, lanes_);
      if (rest.is_constant()) return body({whole * width, rest, static_cast<int>(*vectors.as_int())});
      emitter_.for_range("v", 0, vectors, [&](const Expr& v) {
        body({whole * width + v * lanes_,
              emitter_.symbol(emitter_.emit(minimum(rest - v * lanes_, lanes_)), {1, lanes_}), 1});
      });
    };
    emitter_.branch(
        rest.is_zero() ? boolean(true) : less(number, whole),
        [&] { body({emitter_.below(number, whole) * width, width, shape_.vectors}); }, last_panel);
  }

  // The panels share the job of prefetching a later tile's rows.
  void prefetch_rows(const Expr& read, const Expr& tile, const Expr& panel_number) {
    const Expr rows = kernel_.domain[kernel_.domain.size() - 2];
    const Expr share = ceil_div(shape_.rows, ceil_div(column_count(), shape_.vectors * lanes_));
    const Expr first = tile * shape_.rows + panel_number * share;
    emitter_.for_range(
        "ahead", first, minimum(minimum(first + share, (tile + 1) * shape_.rows), rows),
        [&](const Expr& row) { prefetch_row(emitter_, substitute(read, position(emitter_.below(row, rows), 0))); });
  }

  void emit_tiles(TileShape shape, const Expr& rows) {
    shape_ = shape;
    const Expr tiles = ceil_div(rows, shape.rows);
    const int64_t block = tiles_in_a_block();
    // Blocks of equal size: a short last one would read all the weights for little.
    // An even number lets two threads each keep their own rows from one kernel to the next.
    const bool is_split = block > 1 && tasks_.is_parallel();
    const Expr blocks =
        is_split ? select(less(tiles, kMinTilesToSplit), ceil_div(tiles, block), ceil_div(tiles, 2 * block) * 2)
                 : ceil_div(tiles, block);
    const Expr block_tiles = block == 1 ? Expr(1) : ceil_div(tiles, blocks);
    const auto sharers =
        static_cast<int64_t>(std::bit_floor<uint64_t>(std::min({block, estimate(tiles, 48), problem_.panel_width})));
    const bool prefetches = favours_speed_ && is_all_packed_ && block > 1 && shape.rows > 1 && sharers > 0;
    prefetch_shares_ = prefetches && problem_.panel_width % sharers == 0 ? sharers : 0;

    streams_results_ = favours_speed_ && block == 1 && shape.rows > 1 &&
                       byte_size(dtype_) * estimate_count(kernel_.domain, 1) >= kStreamedResultBytes;

    const Expr scattered =
        favours_speed_ && shape.rows > 1 && column_count().is_constant() ? scattered_rows(kernel_) : Expr();

    nonzero_steps_.reset();
    if (sparse_factor_ && rows.is_one())
      nonzero_steps_.emplace(emitter_, substitute(sparse_factor_, {0, 0}), reduced_axes(reductions_[0])[0]);

    Exprs outer(kernel_.domain.begin(), kernel_.domain.end() - 2);
    outer.insert(outer.end(), {blocks, ceil_div(column_count(), shape.vectors * lanes_)});
    tasks_.for_each(outer, [&](const Exprs& task) {
      outer_.assign(task.begin(), task.end() - 2);
      const Expr first = task[task.size() - 2] * block_tiles;
      for_panel(task.back(), [&](const Panel& panel) {
        emitter_.for_range("tile", first, block == 1 ? first + 1 : minimum(first + block_tiles, tiles),
                           [&](const Expr& tile) {
                             tile_in_block_ = tile - first;
                             if (scattered) prefetch_rows(scattered, tile + block_tiles, task.back());
                             emit_tile(rows, tile, panel);
                           });
      });
    });
  }

  bool has_short_epilogue() const {
    int operations = 0;
    for (size_t i = 0; i < kernel_.targets.size(); ++i) {
      visit({kernel_.element(i)}, [&](const Expr& expr) {
        if (expr.is(ExprKind::Load) || expr.is(ExprKind::Reduce) || expr.is_uniform()) return false;
        operations += has_vector_form(expr) && !is_math_function(expr.kind()) ? 1 : kShortEpilogue + 1;
        return true;
      });
    }
    return operations <= kShortEpilogue && reductions_.size() == 1 && favours_speed_;
  }

  // Where the epilogue finds a total.
  Expr total_place(size_t reduction, const Expr& tile_row, const Expr& tile_column, const Panel& panel) const {
    return (reduction * shape_.rows + tile_row) * (panel.vectors * lanes_) + tile_column;
  }

  // At `row` of the results, which is `tile_row` of the tile.
  void emit_epilogue(const Expr& row, const Expr& tile_row, const Expr& tile_column, const Panel& panel) {
    emit_stores(emitter_, kernel_, position(row, panel.start + tile_column), reductions_,
                [&](size_t which) { return load(totals_, {total_place(which, tile_row, tile_column, panel)}); });
  }

  // The tiles of a block share the job of prefetching the next panel, so that none waits for memory.
  Expr read_ahead(const Expr& reduction, const Expr& read, const Expr& first_column) const {
    const Expr next = substitute(read.arg(0), position(0, first_column));
    const Expr start =
        transform(next, [](const Expr& expr, auto) { return expr.is(ExprKind::Inner) ? Expr(0) : Expr(); });
    const Expr panel_size = product(reduced_extents(reduction)) * problem_.panel_width;
    return load(read.value(),
                {start + tile_in_block_ * (panel_size / prefetch_shares_) + (next - start) / prefetch_shares_});
  }

  // The reductions that share a loop with `first`: those over the same axes, while the tile is too small to be busy.
  std::vector<size_t> group_from(size_t first, int totals_each, std::vector<bool>& is_done) const {
    const auto is_alike = [&](const Expr& a, const Expr& b) {
      return reducer_of(a) == reducer_of(b) && reduced_axes(a) == reduced_axes(b);
    };
    const int most =
        favours_speed_ && totals_each < kBusyTotals ? emitter_.unit.cpu.registers * 3 / 4 / totals_each : 1;
    std::vector<size_t> group;
    for (size_t i = first; i < reductions_.size() && group.size() < most; ++i) {
      if (is_done[i] || !is_alike(reductions_[first], reductions_[i])) continue;
      group.push_back(i);
      is_done[i] = true;
    }
    return group;
  }

  TileLoop describe_loop(const std::vector<size_t>& group, const Exprs& rows, const Panel& panel) const {
    const Expr& first = reductions_[group[0]];
    TileLoop tile{reducer_of(first), reduced_axes(first), lanes_};
    for (int v = 0; v < panel.vectors; ++v) tile.lane_counts.push_back(is_all_packed_ ? Expr() : lanes_in(panel, v));
    for (const size_t which : group) {
      const Expr& reduction = reductions_[which];
      for (const Expr& row : rows) {
        for (int v = 0; v < panel.vectors; ++v) {
          tile.terms.push_back(
              substitute(reduction.arg(0), position(row, panel.start + v * lanes_ + Lanes{lanes_}.lane())));
        }
      }
      if (prefetch_shares_ == 0) continue;
      for (const Expr& read : vector_reads(reduction, column())) {
        for (int64_t part = 0; part < int64_t{panel.vectors} * lanes_; part += problem_.panel_width)
          tile.reads_ahead.push_back(read_ahead(reduction, read, panel.start + panel.vectors * lanes_ + part));
      }
      tile.elements_ahead = problem_.panel_width / prefetch_shares_;
    }
    tile.unrolls_taps = problem_.rows_load_vectors && lanes_ > 1;
    tile.unrolls_steps = favours_speed_ && reductions_.size() == 1 && rows.size() > 1 && rows.size() == shape_.rows &&
                         panel.vectors == shape_.vectors;
    if (nonzero_steps_) nonzero_steps_->restrict(tile);
    return tile;
  }

  // Leaves the totals on the stack or, with `is_direct`, finishes them.
  void emit_totals(const Exprs& rows, const Panel& panel, bool is_direct) {
    std::vector<bool> is_done(reductions_.size());
    for (size_t first = 0; first < reductions_.size(); ++first) {
      if (is_done[first]) continue;
      const std::vector<size_t> group = group_from(first, rows.size() == 1 ? panel.vectors : kBusyTotals, is_done);
      const std::vector<loop::Expr> registers = emit_tile_loop(emitter_, describe_loop(group, rows, panel));
      for (size_t n = 0; n < registers.size(); ++n) {
        const int v = static_cast<int>(n % panel.vectors);
        const size_t r = n / panel.vectors % rows.size();
        emitter_.with_lanes({lanes_, is_direct ? lanes_in(panel, v) : Expr()}, [&](const Expr& lane) {
          const Expr place = total_place(group[n / panel.vectors / rows.size()], r, v * lanes_ + lane, panel);
          if (!is_direct) return emitter_.store(totals_, place, registers[n]);
          emitter_.bind(load(totals_, {place}), registers[n]);
          emit_epilogue(rows[r], r, v * lanes_ + lane, panel);
        });
      }
    }
  }

  void emit_tile(const Expr& rows, const Expr& tile, const Panel& panel) {
    const int height = shape_.rows;
    const bool is_direct = has_short_epilogue();
    totals_ = is_direct
                  ? emitter_.stand_in(dtype_)
                  : emitter_.local_tensor("totals", dtype_, *total_place(reductions_.size(), 0, 0, panel).as_int());
    const auto compute = [&](int64_t count, FunctionRef<Expr(int)> row_at) {
      Exprs tile_rows;
      for (int r = 0; r < count; ++r) tile_rows.push_back(row_at(r));
      emit_totals(tile_rows, panel, is_direct);
      if (!streams_results_) return;
      for (const Expr& row : tile_rows)
        prefetch_results(emitter_, kernel_, position(row, panel.start), panel.vectors * lanes_);
    };
    const Expr start = tile * height;
    const Expr whole = rows / height;
    const Expr rest = rows % height;
    const auto full_tile = [&] {
      const Expr first = emitter_.below(tile, whole) * height;
      compute(height, [&](int r) { return first + r; });
    };
    const auto last_tile = [&] {
      if (rest.is_constant()) return compute(*rest.as_int(), [&](int r) { return whole * height + r; });
      // The last row is repeated to fill a tile. A lower one does where the latency would bound it anyway.
      const auto repeated = [&](int r) { return emitter_.below(minimum(start + r, rows - 1), rows); };
      const int lower = std::max(1, kBusyTotals / panel.vectors);
      const bool has_lower = lower < height - 1 && !problem_.favours_size;
      emitter_.branch(
          has_lower ? less_equal(rest, lower) : boolean(false), [&] { compute(lower, repeated); },
          [&] { compute(height - 1, repeated); });
    };
    emitter_.branch(rest.is_zero() ? boolean(true) : less(tile, whole), full_tile, last_tile);
    if (is_direct) return;
    emitter_.for_range("r", 0, rest.is_zero() ? Expr(height) : minimum(rows - start, height), [&](const Expr& r) {
      const Expr row = emitter_.below(start + r, rows);
      const auto finish = [&](const Expr& tile_column) { emit_epilogue(row, r, tile_column, panel); };
      lanes_ == 1 ? emitter_.for_range("v", 0, panel.count, finish) : emitter_.for_vectors(panel.count, true, finish);
    });
  }

  Emitter& emitter_;
  Kernel& kernel_;
  Tasks& tasks_;
  DType dtype_;
  // 1 for 64-bit elements, which have no vectors.
  int lanes_;
  TileProblem problem_;
  bool favours_speed_ = false;
  Exprs reductions_;
  // Whether every vector that the reductions read is packed, and so may be read whole.
  bool is_all_packed_ = true;
  Expr sparse_factor_;

  // Of the tile being emitted.
  TileShape shape_;
  Exprs outer_;
  Expr tile_in_block_;
  // In how many parts a panel is prefetched. 0 for not at all.
  int64_t prefetch_shares_ = 0;
  bool streams_results_ = false;
  std::optional<NonzeroSteps> nonzero_steps_;
  Value* totals_ = nullptr;
};

}  // namespace

bool schedule_tiled(Emitter& emitter, Kernel& kernel, Tasks& tasks) {
  if (!suits_a_tile(kernel)) return false;
  Tiler(emitter, kernel, tasks).run();
  return true;
}

}  // namespace ingot::lowering

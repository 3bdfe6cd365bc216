// Emits RegisterTiles.
#include "compiler/ir/reductions.h"
#include "compiler/lowering/emit/kernel_loops.h"
#include "compiler/lowering/emit/nonzero_steps.h"
#include "compiler/lowering/emit/nonzero_tile_steps.h"
#include "compiler/lowering/emit/tile_loop.h"
#include "compiler/lowering/schedule/tile_axes.h"
#include "compiler/lowering/schedule/tile_rows.h"

namespace ingot::lowering {
namespace {

class NestEmitter {
 public:
  NestEmitter(Emitter& emitter, const Kernel& kernel, const RegisterTiles& plan, const TileNest& nest)
      : emitter_(emitter),
        kernel_(kernel),
        plan_(plan),
        nest_(nest),
        reductions_(kernel.reductions()),
        lanes_(plan.lanes),
        height_(nest.full_panel.full_tile.rows),
        width_(nest.full_panel.vectors * plan.lanes) {}

  void run(Tasks& tasks) {
    if (nest_.sparse_factor) {
      nonzero_steps_.emplace(emitter_, substitute(nest_.sparse_factor, {0, 0}), reduced_axes(reductions_[0])[0],
                             nest_.sparse_prefetch_steps);
    }
    for (size_t n = 0; n < nest_.sparse_tile_factors.size(); ++n)
      tile_steps_.emplace_back(emitter_, reduced_axes(reductions_[n])[0], nest_.listed_tiles, plan_.packed_columns);
    if (!tile_steps_.empty()) listed_block_ = emitter_.code.declare("listed_block", loop::i64(-1));
    const Expr& block = nest_.tiles_per_block;
    tasks.for_each(nest_.loops, [&](const Exprs& task) {
      outer_.assign(task.begin(), task.end() - 2);
      const Expr first = task[task.size() - 2] * block;
      const Expr end = block.is_one() ? first + 1 : minimum(first + block, ceil_div(nest_.rows, height_));
      if (listed_block_) list_steps(task, first, end);
      for_panel(task.back(), [&](const Columns& columns) {
        emitter_.for_range("tile", first, end, [&](const Expr& tile) {
          tile_in_block_ = tile - first;
          if (nest_.prefetched_rows) prefetch_rows(tile + block, task.back());
          emit_tile(tile, columns);
        });
      });
    });
  }

 private:
  // The columns that one tile covers.
  struct Columns {
    const Panel& panel;
    Expr start;
    Expr count;
  };

  Expr lanes_in(const Columns& columns, int vector) const { return minimum(columns.count - vector * lanes_, lanes_); }
  Exprs position(const Expr& row, const Expr& column) const { return join_axes({outer_, {row, column}}); }

  void for_panel(const Expr& number, FunctionRef<void(const Columns&)> body) {
    const Expr whole = kernel_.domain.back() / width_;
    const Expr rest = kernel_.domain.back() % width_;
    const auto last_panel = [&] {
      if (rest.is_constant()) return body({nest_.last_panel, whole * width_, rest});
      emitter_.for_range("v", 0, ceil_div(rest, lanes_), [&](const Expr& v) {
        body({nest_.last_panel, whole * width_ + v * lanes_,
              emitter_.symbol(emitter_.emit(minimum(rest - v * lanes_, lanes_)), {1, lanes_})});
      });
    };
    emitter_.branch(
        rest.is_zero() ? boolean(true) : less(number, whole),
        [&] { body({nest_.full_panel, emitter_.below(number, whole) * width_, width_}); }, last_panel);
  }

  // A thread may begin at any panel of a block.
  void list_steps(const Exprs& task, const Expr& first, const Expr& end) {
    const int axes = static_cast<int>(task.size()) - 1;
    const loop::Expr block =
        emitter_.emit(flatten_index(axes_between(task, 0, axes), axes_between(nest_.loops.extents, 0, axes)));
    emitter_.code.if_then(loop::not_equal(listed_block_, block), [&] {
      emitter_.code.assign(listed_block_, block);
      emitter_.for_range("tile", first, end, [&](const Expr& tile) {
        Exprs rows;
        for (int r = 0; r < height_; ++r)
          rows.push_back(emitter_.below(minimum(tile * height_ + r, nest_.rows - 1), nest_.rows));
        for (size_t n = 0; n < tile_steps_.size(); ++n) {
          Exprs factors;
          for (const Expr& row : rows) factors.push_back(substitute(nest_.sparse_tile_factors[n], position(row, 0)));
          emitter_.code.scope([&] { tile_steps_[n].list(tile - first, factors, lanes_); });
        }
      });
    });
  }

  // A listed step takes longer, so a tile with few zeros takes all steps.
  Expr has_many_zeros() const {
    constexpr int kMostSixteenths = 13;
    Expr holds = boolean(false);
    for (const NonzeroTileSteps& steps : tile_steps_)
      holds = holds | less_equal(steps.density(tile_in_block_), kMostSixteenths);
    return holds;
  }

  // Each panel prefetches its share of the rows of a later tile.
  void prefetch_rows(const Expr& tile, const Expr& panel_number) {
    const Expr& rows = kernel_.row_count();
    const Expr share = ceil_div(height_, ceil_div(kernel_.domain.back(), width_));
    const Expr first = tile * height_ + panel_number * share;
    emitter_.for_range("ahead", first, minimum(minimum(first + share, (tile + 1) * height_), rows), [&](const Expr& r) {
      const Expr read = substitute(nest_.prefetched_rows, position(emitter_.below(r, rows), 0));
      const Expr k = collect({read}, ExprKind::Inner)[0];
      const int64_t line = kCacheLineBytes / byte_size(read.dtype());
      emitter_.prepare_indices({read});
      // A row that begins within a line ends in one more.
      emitter_.for_range("line", 0, ceil_div(k.arg(0), line) + 1,
                         [&](const Expr& number) { emitter_.prefetch(replace(read, k, number * line)); });
    });
  }

  void prefetch_results(const Expr& row, const Columns& columns) {
    for (const Store& store : kernel_.body.stores) {
      const Expr ahead = substitute(store.offset, position(row, columns.start)) +
                         nest_.result_prefetch_bytes / byte_size(store.target->dtype());
      emitter_.prefetch(load(store.target, {ahead}), int64_t{columns.panel.vectors} * lanes_,
                        loop::PrefetchFor::Writing);
    }
  }

  // What this tile prefetches, at each step, of the packed panel that begins at `first_column`.
  Expr read_ahead(const Expr& reduction, const Expr& read, const Expr& first_column) const {
    const Expr next = substitute(read.arg(0), position(0, first_column));
    const Expr start =
        transform(next, [](const Expr& expr, auto) { return expr.is(ExprKind::Inner) ? Expr(0) : Expr(); });
    Expr panel_size = plan_.packed_columns;
    for (const Expr& axis : reduced_axes(reduction))
      panel_size = panel_size * (uses_axis(read, axis) ? axis.arg(0) : 1);
    const int64_t parts = nest_.weight_prefetchers;
    return load(read.value(), {start + tile_in_block_ * (panel_size / parts) + (next - start) / parts});
  }

  TileLoop describe_loop(const ReductionLoop& loop, const Exprs& rows, const Columns& columns) const {
    const int vectors = columns.panel.vectors;
    const Expr& first = reductions_[loop.reductions[0]];
    TileLoop tile{reducer_of(first), reduced_axes(first), lanes_};
    for (int v = 0; v < vectors; ++v) tile.lane_counts.push_back(plan_.is_all_packed ? Expr() : lanes_in(columns, v));
    for (const size_t which : loop.reductions) {
      const Expr& reduction = reductions_[which];
      for (const Expr& row : rows) {
        for (int v = 0; v < vectors; ++v) {
          tile.terms.push_back(
              substitute(reduction.arg(0), position(row, columns.start + v * lanes_ + Lanes{lanes_}.lane())));
        }
      }
      if (nest_.weight_prefetchers == 0) continue;
      for (const Expr& read : vector_reads(reduction, kernel_.column())) {
        for (int64_t part = 0; part < int64_t{vectors} * lanes_; part += plan_.packed_columns)
          tile.reads_ahead.push_back(read_ahead(reduction, read, columns.start + vectors * lanes_ + part));
      }
      tile.elements_ahead = plan_.packed_columns / nest_.weight_prefetchers;
      if (height_ > 1) tile.prefetches_for = loop::PrefetchFor::ReadingLater;
    }
    if (nonzero_steps_) nonzero_steps_->restrict(tile);
    if (skips_steps_) tile_steps_[loop.reductions[0]].restrict(tile_in_block_, tile);
    return tile;
  }

  // Where the epilogue finds a total.
  Expr total_place(size_t reduction, const Expr& tile_row, const Expr& tile_column, const Columns& columns) const {
    return (reduction * height_ + tile_row) * (columns.panel.vectors * lanes_) + tile_column;
  }

  // At `row` of the results, which is `tile_row` of the tile.
  void finish(const Expr& row, const Expr& tile_row, const Expr& tile_column, const Columns& columns) {
    emit_epilogue(emitter_, kernel_, position(row, columns.start + tile_column), reductions_,
                  [&](size_t which) { return load(totals_, {total_place(which, tile_row, tile_column, columns)}); });
  }

  // Leaves the totals on the stack for a buffered epilogue, and otherwise finishes them.
  void emit_reductions(const Tile& tile, FunctionRef<Expr(int)> row_at, const Columns& columns) {
    Exprs rows;
    for (int r = 0; r < tile.rows; ++r) rows.push_back(row_at(r));
    const int vectors = columns.panel.vectors;
    for (const Expr& read : nest_.epilogue_prefetches) {
      for (const Expr& row : rows)
        emitter_.prefetch(substitute(read, position(row, columns.start)), int64_t{vectors} * lanes_,
                          loop::PrefetchFor::ReadingLater);
    }
    for (ReductionLoop loop : tile.loops) {
      if (skips_steps_) loop.unroll = ReductionLoop::Unroll::None;
      const std::vector<loop::Expr> totals = emit_tile_loop(emitter_, describe_loop(loop, rows, columns), loop);
      for (size_t n = 0; n < totals.size(); ++n) {
        const int v = static_cast<int>(n % vectors);
        const size_t r = n / vectors % rows.size();
        emitter_.with_lanes({lanes_, plan_.buffers_epilogue ? Expr() : lanes_in(columns, v)}, [&](const Expr& lane) {
          const Expr place = total_place(loop.reductions[n / vectors / rows.size()], r, v * lanes_ + lane, columns);
          if (plan_.buffers_epilogue) return emitter_.store(totals_, place, totals[n]);
          emitter_.bind(load(totals_, {place}), totals[n]);
          finish(rows[r], r, v * lanes_ + lane, columns);
        });
      }
    }
    if (nest_.result_prefetch_bytes == 0) return;
    for (const Expr& row : rows) prefetch_results(row, columns);
  }

  void emit_tile(const Expr& number, const Columns& columns) {
    const Expr& rows = nest_.rows;
    const Panel& panel = columns.panel;
    const DType dtype = reductions_[0].dtype();
    totals_ = plan_.buffers_epilogue
                  ? emitter_.local_tensor("totals", dtype, *total_place(reductions_.size(), 0, 0, columns).as_int())
                  : emitter_.stand_in(dtype);
    const Expr start = number * height_;
    const Expr whole = rows / height_;
    const Expr rest = rows % height_;
    const auto full_tile = [&] {
      const Expr first = emitter_.below(number, whole) * height_;
      const auto emit_full = [&](bool skips_steps) {
        skips_steps_ = skips_steps;
        emit_reductions(panel.full_tile, [&](int r) { return first + r; }, columns);
      };
      emitter_.branch(has_many_zeros(), [&] { emit_full(true); }, [&] { emit_full(false); });
    };
    const auto last_row = [&](int r) {
      return rest.is_constant() ? whole * height_ + r : emitter_.below(minimum(start + r, rows - 1), rows);
    };
    const auto last_tile = [&] {
      skips_steps_ = !tile_steps_.empty();
      const Tile& low = panel.last_tiles.front();
      emitter_.branch(
          panel.last_tiles.size() > 1 ? less_equal(rest, low.rows) : boolean(false),
          [&] { emit_reductions(low, last_row, columns); },
          [&] { emit_reductions(panel.last_tiles.back(), last_row, columns); });
    };
    emitter_.branch(rest.is_zero() ? boolean(true) : less(number, whole), full_tile, last_tile);
    if (!plan_.buffers_epilogue) return;
    emitter_.for_range("r", 0, rest.is_zero() ? Expr(height_) : minimum(rows - start, height_), [&](const Expr& r) {
      const Expr row = emitter_.below(start + r, rows);
      const auto for_columns = [&](Emitter::Step body) {
        panel.epilogue_lanes == 1
            ? emitter_.for_range("v", 0, columns.count, body)
            : emitter_.for_vectors(columns.count, {panel.epilogue_lanes}, !kernel_.is_in_place, body);
      };
      const auto finish_idle = [&](const Expr& tile_column) {
        emit_body(emitter_, assuming(kernel_.body, plan_.is_idle_row).at(position(row, columns.start + tile_column)));
      };
      emitter_.branch(
          plan_.is_idle_row ? substitute(plan_.is_idle_row, position(row, 0)) : boolean(false),
          [&] { for_columns(finish_idle); },
          [&] { for_columns([&](const Expr& tile_column) { finish(row, r, tile_column, columns); }); });
    });
  }

  Emitter& emitter_;
  const Kernel& kernel_;
  const RegisterTiles& plan_;
  const TileNest& nest_;
  Exprs reductions_;
  int lanes_;
  // Of a full tile, in rows and columns.
  int height_;
  int width_;
  std::optional<NonzeroSteps> nonzero_steps_;
  // By reduction, and the number of the block that they are of.
  std::vector<NonzeroTileSteps> tile_steps_;
  loop::Expr listed_block_;

  // Of the tile being emitted.
  Exprs outer_;
  Expr tile_in_block_;
  bool skips_steps_ = false;
  Value* totals_ = nullptr;
};

}  // namespace

void emit_loops(Emitter& emitter, const Kernel& kernel, const RegisterTiles& plan, Tasks& tasks) {
  emitter.branch(
      plan.one_row_nest ? equal(plan.nest.rows, 1) : boolean(false),
      [&] { NestEmitter(emitter, kernel, plan, *plan.one_row_nest).run(tasks); },
      [&] { NestEmitter(emitter, kernel, plan, plan.nest).run(tasks); });
}

}  // namespace ingot::lowering

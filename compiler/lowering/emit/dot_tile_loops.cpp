// Emits DotTiles.
#include "compiler/ir/reductions.h"
#include "compiler/lowering/emit/kernel_loops.h"
#include "compiler/lowering/emit/tile_loop.h"

namespace ingot::lowering {
namespace {

class DotTileEmitter {
 public:
  DotTileEmitter(Emitter& emitter, const Kernel& kernel, const DotTiles& plan)
      : emitter_(emitter),
        kernel_(kernel),
        plan_(plan),
        sum_(kernel.reductions()[0]),
        rows_(kernel.row_count()),
        columns_(*kernel.domain.back().as_int()) {}

  void emit_tile(const Exprs& task) {
    outer_.assign(task.begin(), task.end() - 1);
    const Expr start = task.back() * plan_.rows;
    finish(emit_totals(start), start);
  }

 private:
  Exprs position(const Expr& row, const Expr& column) const { return join_axes({outer_, {row, column}}); }
  bool are_all_tiles_full() const { return (rows_ % plan_.rows).is_zero(); }

  // Sums `vectors` vectors of the last reduced axis, from element `first` on. Each has `count` lanes, or all if null.
  std::vector<loop::Expr> emit_part(const Exprs& rows, int64_t first, int64_t vectors, const Expr& count) {
    TileLoop tile{Reducer::Sum, reduced_axes(sum_), plan_.lanes};
    const Expr last = tile.axes.back();
    tile.axes.back() = Expr::make(ExprKind::Inner, DType::I64, {vectors}, last.bits());
    const Expr k = first + tile.axes.back() * plan_.lanes + Lanes{plan_.lanes}.lane();
    tile.lane_counts.assign(columns_, count);
    for (const Expr& row : rows) {
      for (int64_t column = 0; column < columns_; ++column)
        tile.terms.push_back(replace(substitute(sum_.arg(0), position(row, column)), last, k));
    }
    return emit_tile_loop(emitter_, tile, {.block_steps = plan_.block_steps});
  }

  // A tensor on the stack, row by row. The last row is repeated to fill a tile.
  Value* emit_totals(const Expr& start) {
    Exprs rows;
    for (int r = 0; r < plan_.rows; ++r)
      rows.push_back(are_all_tiles_full() ? start + r : emitter_.below(minimum(start + r, rows_ - 1), rows_));
    const int64_t depth = *reduced_extents(sum_).back().as_int();
    std::vector<loop::Expr> sums = emit_part(rows, 0, depth / plan_.lanes, {});
    if (const int64_t rest = depth % plan_.lanes; rest > 0) {
      const std::vector<loop::Expr> tails = emit_part(rows, depth - rest, 1, rest);
      for (size_t n = 0; n < sums.size(); ++n) sums[n] = emitter_.code.temporary(sums[n] + tails[n]);
    }
    Value* totals = emitter_.local_tensor("totals", DType::F32, plan_.rows * columns_);
    for (int64_t n = 0; n < std::ssize(sums); ++n)
      emitter_.store(totals, n, emitter_.combine_lanes(Reducer::Sum, DType::F32, sums[n]));
    return totals;
  }

  void finish(Value* totals, const Expr& start) {
    const auto finish_at = [&](const Expr& r, const Expr& column) {
      emit_epilogue(emitter_, kernel_, position(start + r, column), {sum_},
                    [&](size_t) { return load(totals, {r * columns_ + column}); });
    };
    const Expr count = are_all_tiles_full()
                           ? Expr(plan_.rows)
                           : emitter_.symbol(emitter_.emit(minimum(rows_ - start, plan_.rows)), {1, plan_.rows});
    if (plan_.epilogue == DotTiles::Epilogue::VectorsOfRows)
      return emitter_.for_vectors(count, {plan_.epilogue_lanes}, false, [&](const Expr& r) { finish_at(r, 0); });
    emitter_.for_range("r", 0, count, [&](const Expr& r) {
      const auto finish_column = [&](const Expr& column) { finish_at(r, column); };
      plan_.epilogue == DotTiles::Epilogue::VectorsOfColumns
          ? emitter_.for_vectors(columns_, {plan_.epilogue_lanes}, false, finish_column)
          : emitter_.for_range("c", 0, columns_, finish_column);
    });
  }

  Emitter& emitter_;
  const Kernel& kernel_;
  const DotTiles& plan_;
  Expr sum_;
  Expr rows_;
  int64_t columns_;
  Exprs outer_;
};

}  // namespace

void emit_loops(Emitter& emitter, const Kernel& kernel, const DotTiles& plan, Tasks& tasks) {
  DotTileEmitter tiles(emitter, kernel, plan);
  tasks.for_each(plan.loops, [&](const Exprs& task) { tiles.emit_tile(task); });
}

}  // namespace ingot::lowering

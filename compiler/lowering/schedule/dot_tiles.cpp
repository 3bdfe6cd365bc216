// Products with too few columns to fill a vector, such as the last convolution of a network that makes an image.
// Their vectors lie along the reduction, and a tile of several rows shares each load of the weights.
#include <algorithm>

#include "compiler/ir/reductions.h"
#include "compiler/lowering/emit/tile_loop.h"
#include "compiler/lowering/schedule/packing.h"
#include "compiler/lowering/schedule/schedule.h"
#include "compiler/lowering/schedule/tile_axes.h"

namespace ingot::lowering {
namespace {

// Summing the lanes of a total costs about as much as this many steps.
constexpr int kMinVectors = 8;
constexpr int kMaxRows = 8;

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

class DotTiler {
 public:
  // The domain is [outer axes..., rows, columns].
  DotTiler(Emitter& emitter, const Kernel& kernel)
      : emitter_(emitter),
        kernel_(kernel),
        sum_(outermost_reductions(kernel)[0]),
        rows_(kernel.domain[kernel.domain.size() - 2]),
        columns_(*kernel.domain.back().as_int()),
        height_(std::min<int64_t>({kMaxRows, (emitter.unit.cpu.registers - 2) / columns_ - 1, rows_.range().high})) {}

  void run(Tasks& tasks) {
    Exprs outer = axes_between(kernel_.domain, 0, static_cast<int>(kernel_.domain.size()) - 2);
    outer.push_back(ceil_div(rows_, height_));
    tasks.for_each(outer, [&](const Exprs& task) {
      outer_.assign(task.begin(), task.end() - 1);
      const Expr start = task.back() * height_;
      emit_epilogue(emit_totals(start), start);
    });
  }

 private:
  Exprs position(const Expr& row, const Expr& column) const { return join_axes({outer_, {row, column}}); }

  // Sums `vectors` vectors of the last reduced axis, from element `first` on. Each has `count` lanes, or all if null.
  std::vector<loop::Expr> emit_part(const Exprs& rows, int64_t first, int64_t vectors, const Expr& count) {
    const int lanes = emitter_.unit.cpu.lanes();
    TileLoop tile{Reducer::Sum, reduced_axes(sum_), lanes};
    const Expr last = tile.axes.back();
    tile.axes.back() = Expr::make(ExprKind::Inner, DType::I64, {vectors}, last.bits());
    const Expr k = first + tile.axes.back() * lanes + Lanes{lanes}.lane();
    tile.lane_counts.assign(columns_, count);
    for (const Expr& row : rows) {
      for (int64_t column = 0; column < columns_; ++column)
        tile.terms.push_back(replace(substitute(sum_.arg(0), position(row, column)), last, k));
    }
    return emit_tile_loop(emitter_, tile);
  }

  // A tensor on the stack, row by row. The last row is repeated to fill a tile.
  Value* emit_totals(const Expr& start) {
    const int lanes = emitter_.unit.cpu.lanes();
    const bool is_full = (rows_ % height_).is_zero();
    Exprs rows;
    for (int r = 0; r < height_; ++r)
      rows.push_back(is_full ? start + r : emitter_.below(minimum(start + r, rows_ - 1), rows_));
    const int64_t depth = *reduced_extents(sum_).back().as_int();
    std::vector<loop::Expr> sums = emit_part(rows, 0, depth / lanes, {});
    if (const int64_t rest = depth % lanes; rest > 0) {
      const std::vector<loop::Expr> tails = emit_part(rows, depth - rest, 1, rest);
      for (size_t n = 0; n < sums.size(); ++n) sums[n] = emitter_.code.temporary(sums[n] + tails[n]);
    }
    Value* totals = emitter_.local_tensor("totals", DType::F32, height_ * columns_);
    for (int64_t n = 0; n < std::ssize(sums); ++n)
      emitter_.store(totals, n, emitter_.combine_lanes(Reducer::Sum, DType::F32, sums[n]));
    return totals;
  }

  void emit_epilogue(Value* totals, const Expr& start) {
    const auto finish = [&](const Expr& r, const Expr& column) {
      emit_stores(emitter_, kernel_, position(start + r, column), {sum_},
                  [&](size_t) { return load(totals, {r * columns_ + column}); });
    };
    const Expr count = (rows_ % height_).is_zero()
                           ? Expr(height_)
                           : emitter_.symbol(emitter_.emit(minimum(rows_ - start, height_)), {1, height_});
    const Exprs axes = indices(kernel_.domain);
    if (columns_ == 1 && stores_vectors(kernel_, axes[axes.size() - 2]))
      return emitter_.for_vectors(count, false, [&](const Expr& r) { finish(r, 0); });
    emitter_.for_range("r", 0, count, [&](const Expr& r) {
      if (columns_ > 1 && stores_vectors(kernel_, axes.back()))
        return emitter_.for_vectors(columns_, false, [&](const Expr& column) { finish(r, column); });
      emitter_.for_range("c", 0, columns_, [&](const Expr& column) { finish(r, column); });
    });
  }

  Emitter& emitter_;
  const Kernel& kernel_;
  Expr sum_;
  Expr rows_;
  int64_t columns_;
  int64_t height_;
  Exprs outer_;
};

}  // namespace

bool schedule_dots(Emitter& emitter, Kernel& kernel, Tasks& tasks) {
  const int lanes = emitter.unit.cpu.lanes();
  const Expr sum = lanes > 1 && !emitter.unit.options.optimize_size ? long_product(kernel, lanes) : Expr();
  if (!sum || kernel.domain.empty()) return false;
  const Exprs axes = indices(kernel.domain);
  const bool has_columns = axes.size() > 1 && kernel.domain.back().as_int().value_or(lanes) <= lanes / 2;
  const Expr& row = axes[axes.size() - (has_columns ? 2 : 1)];
  const int side = uses_axis(sum.arg(0).arg(0), row) ? 0 : 1;
  const Expr& left = sum.arg(0).arg(side);
  const Expr& shared = sum.arg(0).arg(1 - side);
  const Expr k = reduced_axes(sum).back();
  const bool packs = has_columns && uses_axis(shared, k) && can_pack(kernel, sum, shared);
  // Constant rows are better packed as the columns of a register tile.
  if (row.arg(0).range().high < 2 || uses_axis(shared, row) || kernel.operands.at(left.value()).value->constant ||
      !is_contiguous(left, k) || !(packs || is_contiguous(shared, k))) {
    return false;
  }
  if (packs) {
    const Expr packed = replace(sum, shared, pack(kernel, emitter.unit.weights, sum, shared, 1));
    kernel.exprs = replace_all(kernel.exprs, sum, packed);
  }
  if (!has_columns) kernel.domain.emplace_back(1);
  DotTiler(emitter, kernel).run(tasks);
  return true;
}

}  // namespace ingot::lowering

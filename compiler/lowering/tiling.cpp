// Register tiles, for products, convolutions, pooling and any other reduction that vectorises along the results.
//
// The kernel's last axis gives the columns. The rows are axes along which some operand repeats. A tile keeps
// rows x vectors totals in registers through the reduction, so each load serves many multiply-adds. A kernel with
// several reductions, such as the gates of an LSTM, runs them one after another on the same tile. The rest of its
// formula, the epilogue, then works on the totals: straight from the registers if it is short, and else in a loop
// over a copy on the stack, so that its code appears once.
//
// Weak spot: the reduction is never split, so one far deeper than the cache streams its operands from memory.
#include <algorithm>
#include <bit>
#include <utility>

#include "compiler/ir/estimate.h"
#include "compiler/lowering/operators.h"
#include "compiler/lowering/packing.h"
#include "compiler/lowering/schedule.h"
#include "compiler/lowering/tile_shape.h"

namespace ingot::lowering {
namespace {

// Weights of this size stay in the second-level cache from one row of tiles to the next.
constexpr double kCachedWeightBytes = 160 << 10;
// With larger weights, this much of the other operand is worked through for each panel.
constexpr double kRowBlockBytes = 144 << 10;
// All CPUs of a library read one copy of the weights.
constexpr int64_t kCommonPanelWidth = 16;
constexpr int64_t kMaxUnrolledTaps = 7;
constexpr int64_t kUnrolledSteps = 4;
constexpr int kShortEpilogue = 8;

Exprs vector_reads(const Expr& reduction, const Expr& column) {
  Exprs reads = collect({reduction.arg(0)}, [](const Expr& expr) { return expr.is(ExprKind::Load); });
  std::erase_if(reads, [&](const Expr& read) { return !(read.index_mask() >> column.number() & 1); });
  return reads;
}

bool suits_a_tile(const Kernel& kernel, const Expr& reduction, const Expr& column) {
  if (!reduction.is(ExprKind::Reduce) || reduction.dtype() != DType::F32) return false;
  const Exprs extents = reduced_extents(reduction);
  const Exprs reads = vector_reads(reduction, column);
  return !reads.empty() && std::all_of(extents.begin(), extents.end(), [](const Expr& e) { return e.is_uniform(); }) &&
         std::all_of(reads.begin(), reads.end(), [&](const Expr& read) {
           return stride_along(read.arg(0), column).is_true() || can_pack(kernel, reduction, read);
         });
}

// The test that padding puts on a term, if the term adds nothing where it fails.
Exprs skippable_tests(Reducer reducer, const Expr& term) {
  const bool is_product = reducer == Reducer::Sum && term.is(ExprKind::Mul);
  for (const Expr& factor : is_product ? term.args() : Exprs{term}) {
    if (factor.is(ExprKind::When) && factor.arg(2) == reducer_identity(reducer, DType::F32))
      return flatten(factor.arg(0), ExprKind::And);
  }
  return {};
}

class Tiler {
 public:
  Tiler(Emitter& emitter, Kernel& kernel, Tasks& tasks)
      : emitter_(emitter), kernel_(kernel), tasks_(tasks), cpu_(emitter.unit.cpu) {}

  void run() {
    choose_rows();
    const Expr rows = row_count();
    const bool is_multi_cpu = emitter_.unit.module.target.cpus.size() > 1;
    problem_.rows = rows.as_int().value_or(96);
    problem_.columns = estimate(column_count());
    problem_.has_row_pointers |= !rows.is_constant();
    problem_.favours_size = emitter_.unit.options.optimize_size;
    problem_.panel_width = is_multi_cpu ? kCommonPanelWidth : column_count().is_constant() ? 0 : cpu_.lanes;
    const TileShape shape = choose_tile(problem_, cpu_);
    // One row reads several narrow panels side by side, because memory serves several streams faster than one.
    const int panel_vectors = shape.rows == 1 && shape.vectors % 2 == 0 && cpu_.lanes > 1 ? 2 : shape.vectors;
    if (!is_multi_cpu) problem_.panel_width = int64_t{panel_vectors} * cpu_.lanes;
    pack_weights();

    // One row is bound by the speed of loading weights, and needs a tile of its own to get it.
    const bool is_multiple = rows.is(ExprKind::Mul) && rows.args().back().is_constant();
    const bool may_be_one_row =
        !rows.is_constant() && !is_multiple && !problem_.rows_load_vectors && !problem_.favours_size;
    tasks_.branch(
        may_be_one_row ? equal(rows, 1) : boolean(false),
        [&] {
          TileProblem single = problem_;
          single.rows = 1;
          emit_tiles(choose_tile(single, cpu_), 1);
        },
        [&] { emit_tiles(shape, rows); });
  }

 private:
  // The columns that one tile covers.
  struct Columns {
    Expr start;
    Expr count;
    int vectors;
  };

  Expr row_count() const { return kernel_.domain[kernel_.domain.size() - 2]; }
  Expr column_count() const { return kernel_.domain.back(); }
  Expr column() const { return indices(kernel_.domain).back(); }
  Exprs reductions() const { return collect(kernel_.exprs, ExprKind::Reduce); }

  // Leaves the domain as [outer axes..., rows, columns].
  void choose_rows() {
    uint32_t used_by_any = 0;
    uint32_t used_by_all = ~0u;
    for (const Expr& reduction : reductions()) {
      for (const Expr& read : vector_reads(reduction, column())) {
        used_by_any |= read.index_mask();
        used_by_all &= read.index_mask();
      }
    }
    const int last = static_cast<int>(kernel_.domain.size()) - 1;
    std::vector<int> row_axes;
    for (int axis = 0; axis < last; ++axis) {
      if (!(used_by_any >> axis & 1)) row_axes.push_back(axis);
    }
    if (row_axes.empty() && last > 0 && !(used_by_all >> (last - 1) & 1)) {
      row_axes = {last - 1};
      problem_.rows_load_vectors = true;
    }
    // Joining axes costs a division a row, but fills the tiles where the last one is short.
    const auto is_long = [&](int axis) {
      const Expr& extent = kernel_.domain[axis];
      return cpu_.lanes == 1 || (extent.is_constant() ? *extent.as_int() >= 24 : extent.weight() > 1);
    };
    if (!row_axes.empty() && is_long(row_axes.back())) row_axes = {row_axes.back()};
    problem_.has_row_pointers = row_axes.size() > 1;

    Shape domain;
    Shape row_extents;
    Exprs positions(kernel_.domain.size());
    for (int axis = 0; axis < last; ++axis) {
      const bool is_row = std::find(row_axes.begin(), row_axes.end(), axis) != row_axes.end();
      if (!is_row) positions[axis] = index(static_cast<int>(domain.size()), kernel_.domain[axis]);
      (is_row ? row_extents : domain).push_back(kernel_.domain[axis]);
    }
    domain.push_back(product(row_extents));
    const Exprs row = unflatten_index(index(static_cast<int>(domain.size()) - 1, domain.back()), row_extents);
    for (size_t i = 0; i < row_axes.size(); ++i) positions[row_axes[i]] = row[i];
    domain.push_back(column_count());
    positions[last] = indices(domain).back();
    kernel_.reindex(domain, positions);
    if (row_axes.size() > 1) rejoin_rows(row, row_extents);
  }

  // An operand that is contiguous across the joined axes needs no division after all.
  void rejoin_rows(const Exprs& row, const Shape& extents) {
    const Expr rest = indices(kernel_.domain)[kernel_.domain.size() - 2] - (flatten_index(row, extents) - row.back());
    const auto rejoin = [&](const Expr& offset) {
      const Expr joined = replace(offset, row.back(), rest);
      return contains(joined, row[row.size() - 2]) || contains(joined, row[0]) ? offset : joined;
    };
    kernel_.exprs = transform(kernel_.exprs, [&](const Expr& expr, auto) {
      return expr.is(ExprKind::Load) && !expr.is_uniform() ? load(expr.value(), {rejoin(expr.arg(0))}) : Expr();
    });
    for (size_t i = 0; i < kernel_.targets.size(); ++i) kernel_.exprs[1 + 2 * i] = rejoin(kernel_.offset(i));
  }

  void pack_weights() {
    const Expr columns = column();
    kernel_.exprs = transform(kernel_.exprs, [&](const Expr& reduction, auto) -> Expr {
      if (!reduction.is(ExprKind::Reduce)) return {};
      Expr packed = reduction;
      for (const Expr& read : vector_reads(reduction, columns)) {
        const bool is_packed = can_pack(kernel_, reduction, read);
        if (is_packed)
          packed = replace(packed, read, pack(kernel_, emitter_.unit.weights, reduction, read, problem_.panel_width));
        is_padded_ &= is_packed;
      }
      return packed;
    });
  }

  void emit_tiles(TileShape shape, const Expr& rows) {
    const int width = main_width_ = shape.vectors * cpu_.lanes;
    const Expr columns = column_count();
    const Expr tiles = ceil_div(rows, shape.rows);
    double depth = 0;
    for (const Expr& reduction : reductions()) depth += estimate_count(reduced_extents(reduction));
    const bool weights_stay_cached = 4 * depth * static_cast<double>(problem_.columns) <= kCachedWeightBytes;
    const int64_t block =
        weights_stay_cached ? 1 : std::max<int64_t>(2, static_cast<int64_t>(kRowBlockBytes / (4 * depth * shape.rows)));
    // Blocks of equal size: a short last one would read all the weights for little.
    const Expr blocks = ceil_div(tiles, block);
    const Expr block_tiles = block == 1 ? Expr(1) : ceil_div(tiles, blocks);
    prefetch_shares_ = block > 1 && shape.rows > 1 && cpu_.lanes > 1 && !problem_.favours_size
                           ? static_cast<int64_t>(
                                 std::bit_floor<uint64_t>(std::min({block, estimate(tiles, 48), problem_.panel_width})))
                           : 0;

    Exprs outer(kernel_.domain.begin(), kernel_.domain.end() - 2);
    outer.push_back(blocks);
    outer.push_back(ceil_div(columns, width));
    tasks_.for_each(outer, [&](const Exprs& task) {
      outer_.assign(task.begin(), task.end() - 2);
      const Expr first = task[task.size() - 2] * block_tiles;
      const auto for_rows = [&](const Columns& panel) {
        emitter_.for_range("tile", first, block == 1 ? first + 1 : minimum(first + block_tiles, tiles),
                           [&](const Expr& tile) {
                             tile_in_block_ = tile - first;
                             emit_tile(shape.rows, rows, tile, panel);
                           });
      };
      const Expr whole = columns / width;
      const Expr rest = columns % width;
      emitter_.branch(
          rest.is_false() ? boolean(true) : less(task.back(), whole),
          [&] { for_rows({below(task.back(), whole) * width, width, shape.vectors}); },
          [&] {
            if (rest.is_constant())
              return for_rows({whole * width, rest, static_cast<int>(*ceil_div(rest, cpu_.lanes).as_int())});
            emitter_.for_range("v", 0, ceil_div(rest, cpu_.lanes), [&](const Expr& v) {
              const Expr count =
                  emitter_.symbol(emitter_.emit(minimum(rest - v * cpu_.lanes, cpu_.lanes)), {1, cpu_.lanes});
              for_rows({whole * width + v * cpu_.lanes, count, 1});
            });
          });
    });
  }

  // The same number, known to be less than `end`. That often settles the tests of padding.
  Expr below(const Expr& position, const Expr& end) {
    if (end.is_true()) return 0;
    return position.is_constant() ? position : emitter_.symbol(emitter_.emit(position), {0, end.range().high - 1});
  }

  bool has_short_epilogue() const {
    int operations = 0;
    for (size_t i = 0; i < kernel_.targets.size(); ++i) {
      visit({kernel_.element(i)}, [&](const Expr& expr) {
        const bool is_leaf = expr.is(ExprKind::Load) || expr.is(ExprKind::Reduce) || expr.is_uniform();
        if (!is_leaf)
          operations +=
              has_vector_form(expr) && (expr.kind() < ExprKind::Exp || expr.kind() > ExprKind::Atanh) ? 1 : 100;
        return !is_leaf;
      });
    }
    return operations <= kShortEpilogue && reductions().size() == 1 && !problem_.favours_size && cpu_.lanes > 1;
  }

  void emit_tile(int height, const Expr& rows, const Expr& tile, const Columns& panel) {
    const Exprs totals = reductions();
    const int64_t width = int64_t{panel.vectors} * cpu_.lanes;
    const int64_t area = height * width;
    const bool is_direct = has_short_epilogue();
    Value* spill = is_direct ? emitter_.stand_in(DType::F32)
                             : emitter_.local_tensor("totals", DType::F32, area * std::ssize(totals));
    // The epilogue at a row of the results, which is `tile_row` of the tile.
    const auto finish = [&](const Expr& row, const Expr& tile_row, const Expr& tile_column) {
      Exprs position = outer_;
      position.insert(position.end(), {row, panel.start + tile_column});
      emit_stores(emitter_, kernel_, transform(kernel_.exprs, [&](const Expr& expr, auto) -> Expr {
                    if (expr.is(ExprKind::Index)) return position[expr.number()];
                    const auto which = std::find(totals.begin(), totals.end(), expr) - totals.begin();
                    return which == std::ssize(totals) ? Expr()
                                                       : load(spill, {which * area + tile_row * width + tile_column});
                  }));
    };
    const auto compute = [&](int count, FunctionRef<Expr(int)> row_at) {
      Exprs tile_rows;
      for (int r = 0; r < count; ++r) tile_rows.push_back(row_at(r));
      for (size_t which = 0; which < totals.size(); ++which) {
        const std::vector<loop::Expr> registers =
            reduce_tile(totals[which], tile_rows, panel, count == height && panel.count == Expr(main_width_));
        for (int r = 0; r < count; ++r) {
          for (int v = 0; v < panel.vectors; ++v) {
            emitter_.with_lanes({cpu_.lanes, is_direct ? lanes_in(panel, v) : Expr()}, [&](const Expr& lane) {
              const Expr place = which * area + r * width + v * cpu_.lanes + lane;
              if (!is_direct) return emitter_.store(spill, place, registers[r * panel.vectors + v]);
              emitter_.bind(load(spill, {place}), registers[r * panel.vectors + v]);
              finish(tile_rows[r], r, v * cpu_.lanes + lane);
            });
          }
        }
      }
    };

    const Expr start = tile * height;
    const Expr whole = rows / height;
    const Expr rest = rows % height;
    emitter_.branch(
        rest.is_false() ? boolean(true) : less(tile, whole),
        [&] {
          const Expr first = below(tile, whole) * height;
          compute(height, [&](int r) { return first + r; });
        },
        [&] {
          if (rest.is_constant())
            return compute(static_cast<int>(*rest.as_int()), [&](int r) { return whole * height + r; });
          // The last rows are repeated to fill a tile. A lower one does where the latency would bound it anyway.
          const auto repeat_last = [&](int count) {
            compute(count, [&](int r) {
              return emitter_.symbol(emitter_.emit(minimum(start + r, rows - 1)), {0, rows.range().high - 1});
            });
          };
          const int lower = std::max(1, std::min(height - 1, 8 / panel.vectors));
          const bool has_lower = lower < height - 1 && !problem_.favours_size;
          emitter_.branch(
              has_lower ? less_equal(rest, lower) : boolean(false), [&] { repeat_last(lower); },
              [&] { repeat_last(height - 1); });
        });
    if (is_direct) return;
    emitter_.for_range("r", 0, rest.is_false() ? Expr(height) : minimum(rows - start, height), [&](const Expr& r) {
      const Expr row = rows.is_true() ? Expr(0) : below(start + r, rows);
      emitter_.for_vectors(panel.count, true, [&](const Expr& tile_column) { finish(row, r, tile_column); });
    });
  }

  Expr lanes_in(const Columns& panel, int vector) const {
    return minimum(panel.count - vector * cpu_.lanes, cpu_.lanes);
  }

  // The tiles of a block share the job of prefetching the next panel, so that none waits for memory.
  Exprs reads_ahead(const Expr& reduction, const Columns& panel) const {
    Exprs ahead;
    for (const Expr& read : prefetch_shares_ > 0 && is_padded_ ? vector_reads(reduction, column()) : Exprs()) {
      if (problem_.panel_width % prefetch_shares_ != 0) continue;
      Exprs position = outer_;
      position.insert(position.end(), {0, panel.start + panel.vectors * cpu_.lanes});
      const Expr next = substitute(read.arg(0), position);
      const Expr start =
          transform(next, [](const Expr& expr, auto) { return expr.is(ExprKind::Inner) ? Expr(0) : Expr(); });
      const Expr panel_size = product(reduced_extents(reduction)) * problem_.panel_width;
      ahead.push_back(load(read.value(), {start + (tile_in_block_ * panel_size + next - start) / prefetch_shares_}));
    }
    return ahead;
  }

  // Returns the totals, row by row.
  std::vector<loop::Expr> reduce_tile(const Expr& reduction, const Exprs& rows, const Columns& panel,
                                      bool is_main_tile) {
    const auto reducer = static_cast<Reducer>(reduction.number());
    Exprs axes(reduction.args().begin() + 1, reduction.args().end());
    // Neighbouring rows of a window read the same vectors, which shows once its last axis is unrolled.
    const bool unrolls = problem_.rows_load_vectors &&
                         axes.back().arg(0).as_int().value_or(INT64_MAX) <= kMaxUnrolledTaps && cpu_.lanes > 1;
    const Expr tap = unrolls ? axes.back() : Expr();
    const int64_t taps = unrolls ? *tap.arg(0).as_int() : 1;
    if (unrolls) axes.pop_back();

    const loop::Expr identity = loop::splat(emitter_.emit(reducer_identity(reducer, DType::F32)), cpu_.lanes);
    std::vector<loop::Expr> registers;
    Exprs terms;
    for (const Expr& row : rows) {
      for (int v = 0; v < panel.vectors; ++v) {
        registers.push_back(emitter_.code.declare("total", identity));
        Exprs position = outer_;
        position.insert(position.end(), {row, panel.start + v * cpu_.lanes + Lanes{cpu_.lanes}.lane()});
        const Expr term = substitute(reduction.arg(0), position);
        for (int64_t k = 0; k < taps; ++k) terms.push_back(unrolls ? replace(term, tap, k) : term);
      }
    }
    Exprs ahead = reads_ahead(reduction, panel);
    // The loop's own instructions are a quarter of a step, so the tile that does most of the work takes several.
    const int64_t depth = unrolls ? 1 : axes.back().arg(0).as_int().value_or(1);

    const int64_t steps = is_main_tile && rows.size() > 1 && cpu_.lanes > 1 && !problem_.favours_size &&
                                  depth >= 8 * kUnrolledSteps && depth % kUnrolledSteps == 0
                              ? kUnrolledSteps
                              : 1;
    const auto step_size = std::ssize(terms);
    if (steps > 1) {
      const Expr k = axes.back();
      axes.back() = rebuild(k, {depth / steps});
      const auto at_step = [&](const Exprs& exprs, int64_t step) {
        return transform(exprs,
                         [&](const Expr& expr, auto) { return expr == k ? axes.back() * steps + step : Expr(); });
      };
      const Exprs any_step = std::exchange(terms, {});
      for (int64_t step = 0; step < steps; ++step) {
        for (const Expr& term : at_step(any_step, step)) terms.push_back(term);
      }
      ahead = at_step(ahead, 0);
    }
    terms.insert(terms.end(), ahead.begin(), ahead.end());
    emitter_.prepare_indices(terms);
    emitter_.for_inner(axes, terms, [&](const Exprs& step) {
      const auto first_ahead = step.end() - std::ssize(ahead);
      for (auto read = first_ahead; read != step.end(); ++read) emitter_.prefetch(*read);
      for (auto first = step.begin(); first != first_ahead; first += step_size)
        emit_step(reducer, {first, first + step_size}, registers, panel);
    });
    return registers;
  }

  void emit_step(Reducer reducer, const Exprs& terms, const std::vector<loop::Expr>& registers, const Columns& panel) {
    Exprs shared_tests = skippable_tests(reducer, terms[0]);
    for (const Expr& term : terms) {
      const Exprs tests = skippable_tests(reducer, term);
      std::erase_if(shared_tests, [&](const Expr& test) {
        return test.index_mask() != 0 || std::find(tests.begin(), tests.end(), test) == tests.end();
      });
    }
    const Exprs inside = transform(terms, [&](const Expr& expr, auto) {
      return std::find(shared_tests.begin(), shared_tests.end(), expr) == shared_tests.end() ? Expr() : boolean(true);
    });
    Expr is_inside = boolean(true);
    for (const Expr& test : shared_tests) is_inside = is_inside & test;

    const auto vectors = static_cast<size_t>(panel.vectors);
    const size_t rows = registers.size() / vectors;
    const size_t taps = terms.size() / registers.size();
    emitter_.branch(
        is_inside,
        [&] {
          for (size_t n = 0; n < registers.size(); ++n) {
            // The operands of the shorter side are the ones that stay in registers.
            const size_t total = rows >= vectors ? n : n % rows * vectors + n / rows;
            const Expr count = is_padded_ ? Expr() : lanes_in(panel, static_cast<int>(total % vectors));
            emitter_.with_lanes({cpu_.lanes, count}, [&](const Expr&) {
              for (size_t k = 0; k < taps; ++k)
                emitter_.accumulate(reducer, registers[total], inside[total * taps + k]);
            });
          }
        },
        [] {});
  }

  Emitter& emitter_;
  Kernel& kernel_;
  Tasks& tasks_;
  const Cpu& cpu_;
  TileProblem problem_;
  // Whether every vector that the reductions read is packed, and so may be read whole.
  bool is_padded_ = true;
  // The positions on the axes outside the tile being emitted.
  Exprs outer_;
  Expr tile_in_block_;
  int main_width_ = 0;
  // In how many parts a panel is prefetched. 0 for not at all.
  int64_t prefetch_shares_ = 0;
};

}  // namespace

bool schedule_tiled(Emitter& emitter, Kernel& kernel, Tasks& tasks) {
  if (kernel.is_ordered || kernel.domain.empty()) return false;
  const Expr column = indices(kernel.domain).back();
  const Exprs reductions = collect(kernel.exprs, [](const Expr& expr) {
    return expr.is(ExprKind::Reduce) || (expr.has_reduce() && (expr.is(ExprKind::When) || expr.is(ExprKind::Load)));
  });
  const auto suits = [&](const Expr& reduction) { return suits_a_tile(kernel, reduction, column); };
  const auto is_float = [](const Value* target) { return target->dtype() == DType::F32; };
  if (reductions.empty() || !std::all_of(reductions.begin(), reductions.end(), suits) ||
      !std::all_of(kernel.targets.begin(), kernel.targets.end(), is_float)) {
    return false;
  }
  Tiler(emitter, kernel, tasks).run();
  return true;
}

}  // namespace ingot::lowering

// Emits IntegerTiles.
#include "compiler/ir/axes.h"
#include "compiler/lowering/emit/kernel_loops.h"

namespace ingot::lowering {
namespace {

using loop::DotFormat;

class IntegerNestEmitter {
 public:
  IntegerNestEmitter(Emitter& emitter, const Kernel& kernel, const IntegerTiles& plan, const IntegerNest& nest)
      : emitter_(emitter), kernel_(kernel), plan_(plan), nest_(nest), width_(nest.vectors * plan.lanes) {
    for (const IntegerProduct& product : plan.products) totals_.push_back(product.total);
  }

  void emit_task(const Exprs& task) {
    const Expr& block = task[0];
    tile_ = task[1];
    first_row_ = tile_ * nest_.tile_rows;
    if (nest_.overlaps_last_tile && !are_tiles_full())
      first_row_ = emitter_.below(minimum(first_row_, nest_.rows - nest_.tile_rows), nest_.rows - nest_.tile_rows + 1);
    copy_rows();
    rows_.clear();
    for (int r = 0; r < nest_.tile_rows; ++r) rows_.push_back(row_at(r));

    const int64_t columns = *kernel_.domain.back().as_int();
    block_column_ = block * (nest_.panels_per_block * width_);
    const Expr end = minimum((block + 1) * nest_.panels_per_block, columns / width_);
    emitter_.for_range("panel", block * nest_.panels_per_block, end,
                       [&](const Expr& panel) { emitter_.code.scope([&] { emit_panel(panel * width_, width_); }); });
    if (const int64_t rest = columns % width_; rest > 0)
      emitter_.branch(equal(block, nest_.loops.extents[0] - 1), [&] { emit_panel(columns - rest, rest); }, [] {});
  }

 private:
  bool are_tiles_full() const { return (nest_.rows % nest_.tile_rows).is_zero(); }

  Expr row_at(const Expr& tile_row) {
    const Expr row = first_row_ + tile_row;
    return nest_.overlaps_last_tile || are_tiles_full() ? row
                                                        : emitter_.below(minimum(row, nest_.rows - 1), nest_.rows);
  }

  // ---- The rows ----

  // GCC leaves a loop of a few steps as it is, and beside wide tiles that costs as much as the copy.
  bool is_written_out(int64_t steps) const {
    constexpr int kWideLanes = 8, kFewSteps = 3;
    return plan_.lanes >= kWideLanes && steps <= kFewSteps;
  }

  void copy_run(const RowCopy& copy, const Value* to, const Expr& place, const Expr& element) {
    const Expr& run = copy.axes.back();
    const auto copy_at = [&](const Expr& k) {
      const Exprs now = Emitter::at_step({place, element}, run, k);
      emitter_.store(to, now[0], copy.vectors.lanes > 1 ? emitter_.emit_wide(now[1]) : emitter_.emit(now[1]));
    };
    const int lanes = copy.vectors.lanes;
    if (const int64_t length = *run.arg(0).as_int(); lanes > 1 && is_written_out(align_up(length, lanes) / lanes)) {
      for (int64_t first = 0; first < length; first += lanes) {
        emitter_.with_lanes({lanes, {}, copy.vectors.lane_bytes},
                            [&](const Expr& lane) { copy_at(std::min(first, length - lanes) + lane); });
      }
      return;
    }
    copy.vectors.lanes > 1 ? emitter_.for_vectors(run.arg(0), copy.vectors, true, copy_at)
                           : emitter_.for_unrolled("k", run.arg(0), copy.unroll, copy_at);
  }

  void copy_row(const RowCopy& copy, const Value* to, const Expr& start, const Exprs& at) {
    Shape extents;
    for (const Expr& axis : copy.axes) extents.push_back(axis.arg(0));
    const Exprs exprs = {start + flatten_index(copy.axes, extents), substitute(copy.element, at)};
    emitter_.prepare_indices(exprs);
    if (copy.axes.size() == 2 && !copy.element.is(ExprKind::When) && is_written_out(*extents[0].as_int())) {
      for (int64_t k = 0; k < *extents[0].as_int(); ++k) {
        const Exprs now = Emitter::at_step(exprs, copy.axes[0], k);
        copy_run(copy, to, now[0], now[1]);
      }
      return;
    }
    emitter_.for_inner(axes_between(copy.axes, 0, static_cast<int>(copy.axes.size()) - 1), exprs,
                       [&](const Exprs& now) {
                         const Expr& element = now[1];
                         if (!copy.is_guard_per_run || !element.is(ExprKind::When))
                           return copy_run(copy, to, now[0], element);
                         emitter_.branch(
                             element.arg(0), [&] { copy_run(copy, to, now[0], element.arg(1)); },
                             [&] { copy_run(copy, to, now[0], element.arg(2)); });
                       });
  }

  void copy_rows() {
    row_words_.clear();
    for (const RowBuffer& buffer : plan_.row_buffers) {
      const DType dtype = buffer.anywhere.element.dtype();
      Value* words = emitter_.local_tensor("rows", DType::I32, nest_.tile_rows * buffer.length * byte_size(dtype) / 4);
      row_words_.push_back(words);
      const Value* elements = emitter_.view_local(words, dtype);
      int64_t depth = 1;
      for (const Expr& axis : buffer.anywhere.axes) depth *= *axis.arg(0).as_int();
      emitter_.for_range("r", 0, nest_.tile_rows, [&](const Expr& r) {
        const Expr start = r * buffer.length;
        // Whole words of zeros, of which the copy may overwrite a part.
        for (int64_t word = depth * byte_size(dtype) / 4; word < buffer.length * byte_size(dtype) / 4; ++word)
          emitter_.store(words, start * byte_size(dtype) / 4 + word, emitter_.emit(zero(DType::I32)));
        const Exprs at = {row_at(r), 0};
        emitter_.branch(
            buffer.is_interior ? substitute(buffer.is_interior, at) : boolean(false),
            [&] { copy_row(buffer.interior, elements, start, at); },
            [&] { copy_row(buffer.anywhere, elements, start, at); });
      });
    }
  }

  // ---- The products ----

  // Each accumulator is a vector of columns or, where a step fills a vector, one column.
  int accumulator_lanes() const { return plan_.step_words > 1 ? 1 : plan_.lanes; }

  loop::Expr load_words(Value* tensor, const Expr& first, int count) {
    loop::Expr words;
    emitter_.with_lanes({count}, [&](const Expr& lane) { words = emitter_.emit(load(tensor, {first + lane})); });
    return words;
  }

  loop::Expr weights_at(const IntegerProduct& product, const Expr& step, const Expr& column, int half) {
    const Expr panel = column / plan_.packed_columns;
    const Expr group = (panel * product.steps + step) * plan_.packed_columns + column % plan_.packed_columns;
    loop::Expr words = load_words(product.weights, group * plan_.step_words, plan_.lanes);
    if (plan_.format != DotFormat::Halves) return words;
    const uint64_t offsets = wrap_bits(DType::I32, static_cast<uint16_t>(product.weight_offset) * 0x10001ULL);
    return emitter_.code.temporary(
        loop::node(loop::Op::WidenBytes, words->type, {words, loop::constant(words->type, offsets)}, half));
  }

  // `accumulators` are in row-major order.
  void emit_step(const IntegerProduct& product, const Expr& step, const Expr& first_column,
                 const std::vector<loop::Expr>& accumulators) {
    const int halves = plan_.format == DotFormat::Halves ? 2 : 1;
    const size_t in_a_row = accumulators.size() / nest_.tile_rows;
    for (int half = 0; half < halves; ++half) {
      std::vector<loop::Expr> weights(in_a_row);
      for (size_t n = 0; n < accumulators.size(); ++n) {
        const Expr first_word = (((n / in_a_row) * product.steps + step) * halves + half) * plan_.step_words;
        const loop::Expr words = load_words(row_words_[product.row_buffer], first_word, plan_.step_words);
        if (n < in_a_row) weights[n] = weights_at(product, step, first_column + n * accumulator_lanes(), half);
        emitter_.code.assign(accumulators[n], loop::dot(plan_.format, accumulators[n], loop::splat(words, plan_.lanes),
                                                        weights[n % in_a_row]));
      }
    }
  }

  // The words that a panel's steps prefetch.
  struct Ahead {
    Expr start, stride;
  };

  // Each of the first tiles sweeps its share of the next block in the time that it takes over this one. What follows
  // the last block is mostly the next layer's weights.
  Ahead words_ahead(const IntegerProduct& product, const Expr& first_column) {
    constexpr int64_t kWordsInALine = kCacheLineBytes / 4;
    const int64_t block_columns = nest_.panels_per_block * width_;
    const Expr stride = minimum(ceil_div(width_, maximum(nest_.loops.extents[1], 1)), kWordsInALine);
    const Expr panels_done = minimum(tile_, width_) * nest_.panels_per_block + (first_column - block_column_) / width_;
    const Expr next = minimum(block_column_ + block_columns, *kernel_.domain.back().as_int());
    const auto named = [&](const Expr& index) { return emitter_.below(index, kMaxSize); };
    return {named((next + panels_done * stride) * product.steps), named(stride)};
  }

  // The totals as vectors of columns, in row-major order.
  std::vector<loop::Expr> emit_product(const IntegerProduct& product, const Expr& first_column, int vectors) {
    std::vector<loop::Expr> accumulators;
    for (int r = 0; r < nest_.tile_rows; ++r) {
      for (int column = 0; column < vectors * plan_.lanes; column += accumulator_lanes()) {
        emitter_.with_lanes({accumulator_lanes()}, [&](const Expr& lane) {
          const loop::Expr start = emitter_.emit_wide(substitute(product.start, {0, first_column + column + lane}));
          accumulators.push_back(emitter_.code.declare("total", start));
        });
      }
    }
    emitter_.prepare_indices({first_column / plan_.packed_columns, first_column % plan_.packed_columns});
    const Ahead ahead = nest_.prefetches_weights ? words_ahead(product, first_column) : Ahead();
    emitter_.for_unrolled("k", product.steps, product.unroll, [&](const Expr& step) {
      if (ahead.start) emitter_.prefetch(load(product.weights, {ahead.start + step * ahead.stride}));
      emit_step(product, step, first_column, accumulators);
    });
    if (accumulator_lanes() == plan_.lanes) return accumulators;
    std::vector<loop::Expr> totals;
    for (auto first = accumulators.begin(); first != accumulators.end(); first += plan_.lanes) {
      const loop::Expr vector =
          loop::node(loop::Op::Vector, {loop::Scalar::I32, plan_.lanes}, {first, first + plan_.lanes});
      totals.push_back(emitter_.code.let("totals", vector));
    }
    return totals;
  }

  void emit_panel(const Expr& first_column, int64_t columns) {
    const int lanes = plan_.lanes;
    const int vectors = static_cast<int>((columns + lanes - 1) / lanes);
    const auto place = [&](size_t product, const Expr& r, const Expr& column) {
      return (product * nest_.tile_rows + r) * (vectors * lanes) + column;
    };
    Value* totals = plan_.buffers_epilogue
                        ? emitter_.local_tensor("totals", DType::I32, *place(totals_.size(), 0, 0).as_int())
                        : emitter_.stand_in(DType::I32);
    const auto finish = [&](const Expr& row, const Expr& r, const Expr& column) {
      emit_epilogue(emitter_, kernel_, {row, first_column + column}, totals_,
                    [&](size_t product) { return load(totals, {place(product, r, column)}); });
    };
    for (size_t product = 0; product < totals_.size(); ++product) {
      const std::vector<loop::Expr> sums = emit_product(plan_.products[product], first_column, vectors);
      for (int v = 0; v < vectors; ++v) {
        const Expr count = plan_.buffers_epilogue ? Expr() : minimum(Expr(columns - int64_t{v} * lanes), lanes);
        emitter_.with_lanes({lanes, count}, [&](const Expr& lane) {
          for (int r = 0; r < nest_.tile_rows; ++r) {
            const Expr at = place(product, r, v * lanes + lane);
            if (plan_.buffers_epilogue) {
              emitter_.store(totals, at, sums[r * vectors + v]);
            } else {
              emitter_.bind(load(totals, {at}), sums[r * vectors + v]);
              finish(rows_[r], r, v * lanes + lane);
            }
          }
        });
      }
    }
    if (!plan_.buffers_epilogue) return;
    emitter_.for_range("r", 0, nest_.tile_rows, [&](const Expr& r) {
      const Expr row = row_at(r);
      const auto finish_column = [&](const Expr& column) { finish(row, r, column); };
      lanes == 1 ? emitter_.for_range("c", 0, columns, finish_column)
                 : emitter_.for_vectors(columns, {lanes}, false, finish_column);
    });
  }

  Emitter& emitter_;
  const Kernel& kernel_;
  const IntegerTiles& plan_;
  const IntegerNest& nest_;
  // The columns of a full panel.
  int width_;
  Exprs totals_;

  // Of the task being emitted.
  Expr tile_;
  Expr block_column_;
  Expr first_row_;
  Exprs rows_;
  std::vector<Value*> row_words_;
};

}  // namespace

void emit_loops(Emitter& emitter, const Kernel& kernel, const IntegerTiles& plan, Tasks& tasks) {
  const auto emit_nest = [&](const IntegerNest& nest) {
    IntegerNestEmitter nest_emitter(emitter, kernel, plan, nest);
    tasks.for_each(nest.loops, [&](const Exprs& task) { nest_emitter.emit_task(task); });
  };
  emitter.branch(
      plan.one_row_nest ? equal(plan.nest.rows, 1) : boolean(false), [&] { emit_nest(*plan.one_row_nest); },
      [&] { emit_nest(plan.nest); });
}

}  // namespace ingot::lowering

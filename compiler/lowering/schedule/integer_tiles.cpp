#include "compiler/lowering/schedule/integer_tiles.h"

#include <algorithm>

#include "compiler/ir/estimate.h"
#include "compiler/ir/range.h"
#include "compiler/ir/reductions.h"
#include "compiler/lowering/schedule/column_constants.h"
#include "compiler/lowering/schedule/integer_operands.h"
#include "compiler/lowering/schedule/requantization.h"
#include "compiler/lowering/schedule/row_copies.h"
#include "compiler/lowering/schedule/tile_axes.h"
#include "compiler/lowering/schedule/tile_shape.h"
#include "compiler/lowering/schedule/vector_forms.h"

namespace ingot::lowering {
namespace {

using loop::DotFormat;

// A tile's rows may take this much of the stack even on a CPU without a cache.
constexpr int64_t kLeastRowBytes = 4 << 10;
// A task that takes fewer vectors of columns spends too much of its time copying the rows again.
constexpr int kLeastVectorsInATask = 8;
// The weights of a block, which shares L2 with the next one and with the rows.
constexpr int64_t kBlockBytes = 128 << 10;
constexpr int kMostRows = 16;
// A guess for a free number.
constexpr int64_t kTypicalRows = 48;
// What a load adds to a step, as measured on Ice Lake.
constexpr double kCyclesPerLoad = 0.3;
// One row waits for its weights, and memory serves this many streams faster than fewer.
constexpr int kOneRowVectors = 8;
// Smaller weights are likely to be in the cache from the last call.
constexpr int64_t kLeastPrefetchedBytes = 48 << 10;

struct Factors {
  bool has_byte_rows = false;
  ByteMatrix weights;
};

// The one of a product's two factors that all columns share, if either is.
const Expr& row_factor(const Kernel& kernel, const Expr& sum) {
  return sum.arg(0).arg(uses_axis(sum.arg(0).arg(0), kernel.column()) ? 1 : 0);
}

std::optional<Factors> factors_of(const Kernel& kernel, const Expr& sum) {
  if (!is_product(sum) || !is_integer(sum.dtype()) || byte_size(sum.dtype()) < 4) return {};
  const Exprs& args = sum.arg(0).args();
  const int side = uses_axis(args[0], kernel.column()) ? 1 : 0;
  if (args.size() != 2 || uses_axis(args[side], kernel.column())) return {};
  const std::optional<NarrowFactor> row = narrow_factor(args[side]);
  const std::optional<NarrowFactor> column = narrow_factor(args[1 - side]);
  std::optional<ByteMatrix> weights = row && column ? byte_matrix(kernel, sum, *column) : std::nullopt;
  if (!weights) return {};
  // The accumulators have 32 bits, which must be enough for a 64-bit sum.
  const int64_t largest = std::max(-args[side].range().low, args[side].range().high);
  for (int64_t c = 0; c < weights->columns && byte_size(sum.dtype()) == 8; ++c) {
    if (weights->magnitude(c) * largest > INT32_MAX) return {};
  }
  return Factors{byte_size(row->element.dtype()) == 1, std::move(*weights)};
}

DType element_type(DotFormat format) {
  return format == DotFormat::Halves ? DType::I16 : format == DotFormat::Bytes ? DType::I8 : DType::U8;
}

class IntegerTilePlanner {
 public:
  IntegerTilePlanner(Kernel& kernel, const PlanContext& context)
      : kernel_(kernel), context_(context), cpu_(context.cpu) {}

  std::optional<IntegerTiles> run() {
    if (!choose_instruction()) return {};
    join_rows(kernel_);
    const Expr rows = kernel_.row_count();
    plan_.nest = plan_nest(rows);
    const bool is_multiple = rows.is_constant() || (rows.is(ExprKind::Mul) && rows.args().back().is_constant());
    if (!is_multiple && plan_.nest.tile_rows > 1 && rows.range().low <= 1) plan_.one_row_nest = plan_nest(1);
    plan_.packed_columns = choose_packed_columns();
    for (const Expr& sum : kernel_.reductions()) add_product(sum);
    simplify_requantization(kernel_, context_);
    if (context_.is_small_core()) {
      std::vector<Expr*> starts;
      for (IntegerProduct& product : plan_.products) starts.push_back(&product.start);
      join_column_constants(kernel_, plan_.lanes, starts);
    }
    plan_.buffers_epilogue = plan_.products.size() > 1 || context_.favours_size ||
                             !has_short_epilogue(kernel_.body, kShortIntegerEpilogue, plan_.lanes);
    return plan_;
  }

 private:
  int64_t columns() const { return *kernel_.domain.back().as_int(); }
  int64_t stack_bytes() const { return std::max(cpu_.caches.l1_bytes, kLeastRowBytes); }

  // On a large core a step of a panel is one cache line, whatever the tile, so all kernels share a packed matrix.
  int64_t choose_packed_columns() const {
    if (context_.shares_weights || (!context_.is_small_core() && columns() >= kCommonPackedColumns))
      return kCommonPackedColumns;
    return int64_t{plan_.nest.tile_rows == 1 && plan_.lanes > 1 ? 1 : plan_.nest.vectors} * plan_.lanes;
  }

  // False if the kernel or the CPU does not suit.
  bool choose_instruction() {
    if (kernel_.is_ordered || kernel_.domain.empty() || (cpu_.lanes() == 1 && !cpu_.has(kDsp))) return false;
    const Exprs sums = outermost_reductions(kernel_);
    if (sums.empty() || !kernel_.domain.back().is_constant() || !stores_vectors(kernel_.body, kernel_.column()))
      return false;
    bool has_only_bytes = true;
    Ints depths;
    for (const Expr& sum : sums) {
      std::optional<Factors> factors = factors_of(kernel_, sum);
      if (!factors) return false;
      has_only_bytes &= factors->has_byte_rows && factors->weights.offset == 0;
      depths.push_back(factors->weights.depth);
      column_bytes_ += factors->weights.depth;
      factors_.push_back(std::move(*factors));
    }
    // The formats pack their weights differently, and only that of halves suits every CPU.
    if (has_only_bytes && !context_.shares_weights) {
      if (cpu_.has(kAvxVnni | kAvx512Vnni)) plan_.format = DotFormat::UnsignedBytes;
      if (cpu_.has(kDotProduct | kHelium)) plan_.format = DotFormat::Bytes;
    }
    plan_.lanes = cpu_.lanes();
    plan_.step_words = cpu_.has(kHelium) ? cpu_.lanes() : 1;
    for (const int64_t depth : depths)
      row_bytes_ += align_up(depth, plan_.step_depth()) * byte_size(element_type(plan_.format));
    return row_bytes_ <= stack_bytes();
  }

  // Half of the vector registers hold accumulators, since weights need room to be widened. Where accumulators are
  // general registers, four is all that addresses and operands leave.
  int accumulator_vectors() const { return cpu_.has(kHelium) ? 1 : cpu_.lanes() == 1 ? 4 : cpu_.registers / 2; }

  // As low as gives no more tiles, so that few rows are computed twice.
  int even_rows(const Expr& rows, int64_t most) const {
    most = std::max<int64_t>(1, std::min({most, rows.range().high, stack_bytes() / row_bytes_}));
    return static_cast<int>(std::max<int64_t>(1, ceil_div(rows, ceil_div(rows, most)).as_int().value_or(most)));
  }

  int64_t all_vectors() const { return align_up(columns(), plan_.lanes) / plan_.lanes; }

  TileShape choose_narrow_tile(const Expr& rows) const {
    const int budget = context_.favours_size ? std::min(accumulator_vectors(), 4) : accumulator_vectors();
    // With two vectors, each number that is broadcast from a row serves twice.
    TileShape tile{even_rows(rows, budget / std::min<int64_t>({2, all_vectors(), budget}))};
    const int most_vectors = tile.rows == 1 && !context_.is_small_core() ? kOneRowVectors : 4;
    while (tile.vectors < most_vectors && 2 * tile.vectors <= all_vectors() && 2 * tile.vectors * tile.rows <= budget)
      tile.vectors *= 2;
    return tile;
  }

  // Bytes need no widening, so three quarters of many registers can be accumulators. The squarest tile loads least.
  TileShape choose_wide_tile(const Expr& rows) const {
    const auto shape = [&](int vectors) {
      return TileShape{even_rows(rows, std::min(most_accumulators(cpu_.registers) / vectors, kMostRows)), vectors};
    };
    const auto cycles = [&](TileShape tile) {
      const auto for_panel = [&](int64_t vectors) {
        const double products = static_cast<double>(tile.rows * vectors) / cpu_.tuning.multiply_adds_per_cycle;
        const double loads = kCyclesPerLoad * static_cast<double>(tile.rows + vectors);
        return vectors == 0 ? 0 : std::max<double>(products, cpu_.tuning.multiply_add_latency) + loads;
      };
      const int64_t panels = all_vectors() / tile.vectors;
      const int64_t tiles = align_up(rows.as_int().value_or(kTypicalRows), tile.rows) / tile.rows;
      return static_cast<double>(tiles) *
             (static_cast<double>(panels) * for_panel(tile.vectors) + for_panel(all_vectors() % tile.vectors));
    };
    TileShape best = shape(1);
    for (int vectors = 2; vectors <= std::min<int64_t>(4, all_vectors()); ++vectors) {
      if (cycles(shape(vectors)) < cycles(best)) best = shape(vectors);
    }
    return best;
  }

  IntegerNest plan_nest(const Expr& rows) const {
    const bool is_wide = plan_.format == DotFormat::UnsignedBytes && cpu_.registers > kMostRows &&
                         rows.range().high > 1 && !context_.favours_size;
    const TileShape tile = is_wide ? choose_wide_tile(rows) : choose_narrow_tile(rows);
    IntegerNest nest{.rows = rows, .tile_rows = tile.rows, .vectors = tile.vectors};
    nest.overlaps_last_tile = rows.is_constant() && !context_.uses_threads;

    const Expr tiles = ceil_div(rows, nest.tile_rows);
    const int64_t panels = std::max<int64_t>(1, columns() / (int64_t{nest.vectors} * plan_.lanes));
    const int64_t blocks = context_.uses_threads ? cpu_.tuning.enough_tasks / std::max<int64_t>(1, estimate(tiles)) : 1;
    const int64_t least = std::max(1, kLeastVectorsInATask / nest.vectors);
    nest.panels_per_block =
        std::max(least, align_up(panels, std::max<int64_t>(1, blocks)) / std::max<int64_t>(1, blocks));
    if (!tiles.is_one() && !context_.is_small_core()) {
      const int64_t cached =
          std::min(kBlockBytes, cpu_.caches.l2_bytes / 2) / (column_bytes_ * nest.vectors * plan_.lanes);
      const int64_t most = std::min(nest.panels_per_block, std::max(least, cached));
      nest.panels_per_block = *ceil_div(panels, ceil_div(panels, most)).as_int();
      nest.prefetches_weights = column_bytes_ * columns() >= kLeastPrefetchedBytes && !context_.favours_size;
    }
    nest.loops = context_.outer_loops({ceil_div(panels, nest.panels_per_block), tiles});
    return nest;
  }

  // The constant that the epilogue adds to `sum`, by column, and the addition. Null if there is none.
  Expr find_biased(const Expr& sum) const {
    const auto is_biased = [&](const Expr& expr) {
      if (!expr.is(ExprKind::Add) || expr.dtype() != DType::I32 || (expr.arg(0) != sum && expr.arg(1) != sum))
        return false;
      const Expr& bias = expr.arg(expr.arg(0) == sum ? 1 : 0);
      return bias.is_constant() ||
             (kernel_.constant_behind(bias) && bias.arg(0).index_mask() == kernel_.column().index_mask() &&
              !bias.arg(0).has_load() && replace(bias.arg(0), kernel_.column(), 0).is_constant());
    };
    const Exprs found = collect(kernel_.body.exprs(), is_biased);
    return found.empty() ? Expr() : found[0];
  }

  int64_t bias_at(const Expr& bias, int64_t column) const {
    if (bias.is_constant()) return *bias.as_int();
    return kernel_.constant_behind(bias)->int_at(*replace(bias.arg(0), kernel_.column(), column).as_int());
  }

  void add_product(const Expr& sum) {
    const Factors& factors = factors_[plan_.products.size()];
    const NarrowFactor row = *narrow_factor(row_factor(kernel_, sum))->as(element_type(plan_.format));
    IntegerProduct product{.weight_offset = static_cast<int>(factors.weights.offset)};
    product.steps = align_up(factors.weights.depth, plan_.step_depth()) / plan_.step_depth();
    product.unroll = choose_unroll(product.steps);

    const RowBuffer buffer =
        plan_row_buffer(reduced_axes(sum), row.element, product.steps * plan_.step_depth(), context_);
    const auto is_same = [&](const RowBuffer& other) {
      return other.anywhere.axes == buffer.anywhere.axes && other.anywhere.element == buffer.anywhere.element;
    };
    product.row_buffer = std::ranges::find_if(plan_.row_buffers, is_same) - plan_.row_buffers.begin();
    if (product.row_buffer == plan_.row_buffers.size()) plan_.row_buffers.push_back(buffer);

    const Expr biased = find_biased(sum);
    const Expr bias = biased ? biased.arg(biased.arg(0) == sum ? 1 : 0) : zero(DType::I32);
    Array starts(DType::I32, {align_up(columns(), plan_.lanes)});
    for (int64_t c = 0; c < columns(); ++c)
      starts.set_bits(c, wrap_bits(DType::I32, bias_at(bias, c) + row.offset * factors.weights.sum(c)));
    product.start = load(kernel_.add_table(starts), {kernel_.column()});
    product.weights = kernel_.add_table(
        pack_bytes(factors.weights, plan_.packed_columns, plan_.step_depth(), plan_.format == DotFormat::Halves));

    Value* totals = kernel_.add_operand(DType::I32, {});
    totals->range = (biased ? biased : sum).range();
    product.total = load(totals, {kernel_.column()});
    kernel_.body = kernel_.body.transformed([&](const Expr& expr, auto) {
      return expr == biased ? product.total : expr == sum ? cast(sum.dtype(), product.total - bias) : Expr();
    });
    plan_.products.push_back(product);
  }

  // A large core hides the loop's own instructions behind the step.
  int choose_unroll(int64_t steps) const {
    if (context_.favours_size || !context_.is_small_core()) return 1;
    if (plan_.lanes > 1 && steps <= 4) return static_cast<int>(steps);
    constexpr int64_t kManySteps = 16;
    return steps % 4 == 0 && steps >= kManySteps ? 4 : steps % 2 == 0 ? 2 : 1;
  }

  Kernel& kernel_;
  const PlanContext& context_;
  const Cpu& cpu_;
  // Of one row, in all its buffers.
  int64_t row_bytes_ = 0;
  // Of one column's weights, in all the products.
  int64_t column_bytes_ = 0;
  // In the order of the kernel's reductions.
  std::vector<Factors> factors_;
  IntegerTiles plan_;
};

}  // namespace

std::optional<IntegerTiles> plan_integer_tiles(Kernel& kernel, const PlanContext& context) {
  return IntegerTilePlanner(kernel, context).run();
}

}  // namespace ingot::lowering

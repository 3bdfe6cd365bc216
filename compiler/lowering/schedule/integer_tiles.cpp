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
#include "compiler/lowering/schedule/vector_forms.h"

namespace ingot::lowering {
namespace {

using loop::DotFormat;

// A tile's rows may take this much of the stack even on a CPU without a cache.
constexpr int64_t kLeastRowBytes = 4 << 10;
// A task that takes fewer panels spends too much of its time copying the rows again.
constexpr int64_t kLeastPanelsInATask = 4;

struct Factors {
  NarrowFactor row;
  ByteMatrix weights;
};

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
  return Factors{*row, std::move(*weights)};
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
    if (!rows.is_constant() && plan_.nest.tile_rows > 1 && rows.range().low <= 1) plan_.one_row_nest = plan_nest(1);
    // A tile of one row reads several panels side by side.
    const int vectors = plan_.nest.tile_rows == 1 && plan_.lanes > 1 ? 1 : plan_.nest.vectors;
    plan_.packed_columns = context_.shares_weights ? kCommonPackedColumns : int64_t{vectors} * plan_.lanes;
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

  // False if the kernel or the CPU does not suit.
  bool choose_instruction() {
    if (kernel_.is_ordered || kernel_.domain.empty() || (cpu_.lanes() == 1 && !cpu_.has(kDsp))) return false;
    const Exprs sums = outermost_reductions(kernel_);
    if (sums.empty() || !kernel_.domain.back().is_constant() || !stores_vectors(kernel_.body, kernel_.column()))
      return false;
    bool has_only_bytes = true;
    Ints depths;
    for (const Expr& sum : sums) {
      const std::optional<Factors> factors = factors_of(kernel_, sum);
      if (!factors) return false;
      has_only_bytes &= byte_size(factors->row.element.dtype()) == 1 && factors->weights.offset == 0;
      depths.push_back(factors->weights.depth);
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

  IntegerNest plan_nest(const Expr& rows) const {
    const int64_t all_vectors = align_up(columns(), plan_.lanes) / plan_.lanes;
    const int budget = context_.favours_size ? std::min(accumulator_vectors(), 4) : accumulator_vectors();
    // With two vectors, each number that is broadcast from a row serves twice.
    const int64_t most_rows = std::min<int64_t>(
        {budget / std::min<int64_t>({2, all_vectors, budget}), rows.range().high, stack_bytes() / row_bytes_});
    IntegerNest nest{rows};
    // As low as gives no more tiles, so that few rows are computed twice.
    const Expr even_rows = ceil_div(rows, ceil_div(rows, std::max<int64_t>(1, most_rows)));
    nest.tile_rows = static_cast<int>(std::max<int64_t>(1, even_rows.as_int().value_or(most_rows)));
    nest.vectors = 1;
    while (nest.vectors < 4 && 2 * nest.vectors <= all_vectors && 2 * nest.vectors * nest.tile_rows <= budget)
      nest.vectors *= 2;
    nest.overlaps_last_tile = rows.is_constant() && !context_.uses_threads;

    const Expr tiles = ceil_div(rows, nest.tile_rows);
    const int64_t panels = std::max<int64_t>(1, columns() / (int64_t{nest.vectors} * plan_.lanes));
    const int64_t blocks = context_.uses_threads ? cpu_.tuning.enough_tasks / std::max<int64_t>(1, estimate(tiles)) : 1;
    nest.panels_per_block =
        std::max(kLeastPanelsInATask, align_up(panels, std::max<int64_t>(1, blocks)) / std::max<int64_t>(1, blocks));
    nest.loops = context_.outer_loops({tiles, ceil_div(panels, nest.panels_per_block)});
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
    const Factors factors = *factors_of(kernel_, sum);
    const NarrowFactor row = *factors.row.as(element_type(plan_.format));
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
  IntegerTiles plan_;
};

}  // namespace

std::optional<IntegerTiles> plan_integer_tiles(Kernel& kernel, const PlanContext& context) {
  return IntegerTilePlanner(kernel, context).run();
}

}  // namespace ingot::lowering

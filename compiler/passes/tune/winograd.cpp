#include "compiler/passes/tune/winograd.h"

#include <algorithm>
#include <cmath>

#include "compiler/ir/estimate.h"
#include "compiler/ir/reductions.h"
#include "compiler/passes/loop_analysis.h"
#include "compiler/passes/rewriter.h"
#include "compiler/passes/tabulate.h"
#include "compiler/passes/tune/block_loop.h"
#include "compiler/passes/tune/winograd_matrices.h"

namespace ingot::passes {
namespace {

// With inputs and weights up to this, no step overflows.
constexpr double kLargestValue = 65536;
// Of the transformed weights, in a whole program.
constexpr int64_t kMaxBytes = 96 << 20;
// The estimated time of the direct convolution must be this many times as long.
constexpr double kLeastGain = 1.25;
// A multiply-add of a transform, beside one of a product. Its sums are short, and it waits for memory.
constexpr double kTransformCost = 2;
// Fetching a weight from memory takes as long as using it for this many patches.
constexpr double kPatchesPerFetch = 20;
// A band has at least this many patches, to make up for reading all the weights.
constexpr int64_t kLeastPatches = 48;

// sum[row tap, column tap, channel](image[item, row + row tap, column + column tap, channel] * weights)
struct Convolution {
  Expr sum;
  // At the first tap of the result's element.
  Value* image;
  Exprs corner;
  Expr weights;

  int64_t channels() const { return *reduced_extents(sum)[2].as_int(); }
};

std::optional<Convolution> match(const Op& op) {
  if (op.kind != OpKind::Compute || op.exprs.size() != 1 || op.domain.size() != 4 || !op.domain[3].is_constant())
    return {};
  const Exprs sums = collect(
      op.exprs, [](const Expr& e) { return e.is(ExprKind::Reduce) || (e.is(ExprKind::When) && e.has_reduce()); });
  if (sums.size() != 1 || !is_product(sums[0]) || sums[0].dtype() != DType::F32) return {};
  const std::optional<Ints> taps = static_shape(reduced_extents(sums[0]));
  if (!taps || taps->size() != 3 || (*taps)[0] != 3 || (*taps)[1] != 3) return {};
  const Exprs i = indices(op.domain), k = reduced_axes(sums[0]);
  if (i[1].is_constant() || i[2].is_constant() || i[3].is_constant()) return {};
  for (int side = 0; side < 2; ++side) {
    const Expr& pixel = sums[0].arg(0).arg(side);
    const Expr& weight = sums[0].arg(0).arg(1 - side);
    if (!pixel.is(ExprKind::Load) || pixel.args().size() != 4 || !weight.is(ExprKind::Load) ||
        !weight.value()->constant)
      continue;
    const Exprs corner = {pixel.arg(0) - i[0], pixel.arg(1) - i[1] - k[0], pixel.arg(2) - i[2] - k[1],
                          pixel.arg(3) - k[2]};
    const auto is_used = [&](const Expr& axis) { return uses_axis(weight, axis); };
    const bool is_filter = weight.index_mask() == i[3].index_mask() && std::ranges::all_of(k, is_used) &&
                           !mentions(weight.args(), [](const Value*) { return true; });
    if (is_filter && std::ranges::all_of(corner, &Expr::is_uniform))
      return Convolution{sums[0], pixel.value(), corner, weight};
  }
  return {};
}

// The side of a patch's results, or 0 for the direct convolution. Costs are in multiply-adds.
int64_t choose_size(const Shape& domain, int64_t channels, int lanes) {
  const auto inputs = static_cast<double>(channels);
  const auto padded_inputs = static_cast<double>(align_up(channels, lanes));
  const auto outputs = static_cast<double>(align_up(*domain[3].as_int(), lanes));
  const double items = estimate_count({domain[0]}, 1);
  double least =
      9 * inputs * outputs * std::max(items * estimate_count({domain[1], domain[2]}), kPatchesPerFetch) / kLeastGain;
  int64_t chosen = 0;
  for (const int64_t m : {2, 4}) {
    const double patches = items * estimate_count({ceil_div(domain[1], m), ceil_div(domain[2], m)});
    const auto side = static_cast<double>(m + 2), size = static_cast<double>(m);
    const double transforms = side * side * (side + size) * padded_inputs + side * size * (side + 2 * size) * outputs;
    const double cost =
        side * side * inputs * outputs * std::max(patches, kPatchesPerFetch) + kTransformCost * transforms * patches;
    if (cost >= least) continue;
    least = cost;
    chosen = m;
  }
  return chosen;
}

Value* product_over(Builder& b, const Shape& shape, const Expr& depth,
                    FunctionRef<Expr(const Exprs&, const Expr&)> term) {
  const Exprs k = inner_indices({depth});
  return b.compute(shape, [&](const Exprs& i) { return reduce(Reducer::Sum, k, term(i, k[0])); });
}

// The convolution's sum for a block, in terms of indices(block.shape).
Expr convolve_block(Builder& b, const Convolution& convolution, const WinogradMatrices& matrices, Value* filter,
                    const Block& block) {
  const int64_t m = matrices.output.shape()[0], side = m + 2;
  Value* input = b.constant(matrices.input);
  Value* output = b.constant(matrices.output);
  const Expr &items = block.shape[0], &height = block.shape[1], &width = block.shape[2], &outputs = block.shape[3];
  const Expr down = ceil_div(height, m), across = ceil_div(width, m), channels = convolution.channels();
  const Exprs& corner = convolution.corner;
  // A patch that overhangs repeats the last pixel, which reaches only results that are not kept.
  Value* rows = product_over(b, {items, down, side, width + 2, channels}, side, [&](const Exprs& i, const Expr& k) {
    const Expr row = block.start[1] + minimum(i[1] * m + k, height + 1);
    return load(input, {i[2], k}) * load(convolution.image, {corner[0] + block.start[0] + i[0], corner[1] + row,
                                                             corner[2] + i[3], corner[3] + i[4]});
  });
  Value* patches =
      product_over(b, {items, down, side, across, side, channels}, side, [&](const Exprs& i, const Expr& k) {
        return load(input, {i[4], k}) * load(rows, {i[0], i[1], i[2], minimum(i[3] * m + k, width + 1), i[5]});
      });
  Value* products =
      product_over(b, {side, side, items, down, across, outputs}, channels, [&](const Exprs& i, const Expr& k) {
        return load(patches, {i[2], i[3], i[0], i[4], i[1], k}) * load(filter, {i[0], i[1], k, i[5]});
      });
  Value* columns = product_over(b, {items, down, side, across, m, outputs}, side, [&](const Exprs& i, const Expr& k) {
    return load(output, {i[4], k}) * load(products, {i[2], k, i[0], i[1], i[3], i[5]});
  });
  columns = b.reshape(columns, {items, down, side, across * m, outputs});
  const Exprs i = indices(block.shape), k = inner_indices({side});
  return reduce(Reducer::Sum, k, load(output, {i[1] % m, k[0]}) * load(columns, {i[0], i[1] / m, k[0], i[2], i[3]}));
}

class Winograd : public Rewriter {
 public:
  Winograd(Program& program, const Cpu& cpu, int64_t forced_size)
      : Rewriter(program), cpu_(cpu), forced_size_(forced_size) {}

 private:
  bool prepare(const Function& function) override {
    sizes_.clear();
    for_each_hot_op(function.body, [&](const Op& op) {
      const std::optional<Convolution> found = match(op);
      const int64_t size = !found             ? 0
                           : forced_size_ > 0 ? forced_size_
                                              : choose_size(op.domain, found->channels(), cpu_.lanes());
      if (size > 0) sizes_[&op] = size;
    });
    return !sizes_.empty();
  }

  // Null if the weights are too large in value or in size.
  Value* transformed_filter(const Convolution& convolution, const Expr& channel, const WinogradMatrices& matrices) {
    const Expr taps =
        tabulate(builder(), map(convolution.weights), join_axes({reduced_axes(convolution.sum), {channel}}));
    if (!taps.is(ExprKind::Load) || !taps.value()->constant) return nullptr;
    const Array& filter = *taps.value()->constant;
    const int64_t bytes = filter.byte_count() / 9 * matrices.input.size();
    const auto is_moderate = [](float weight) { return std::abs(weight) <= kLargestValue; };
    if (bytes > bytes_left_ || !std::ranges::all_of(filter.elements<float>(), is_moderate)) return nullptr;
    bytes_left_ -= bytes;
    return builder().constant(transform_filter(matrices, filter));
  }

  // False if any pixel that the convolution reads is NaN.
  Expr is_moderate(const Convolution& convolution, const Shape& domain) {
    const Exprs k =
        inner_indices({domain[0], maximum(domain[1] + 2, 0), maximum(domain[2] + 2, 0), convolution.channels()});
    Exprs position = k;
    for (size_t axis = 0; axis < k.size(); ++axis) position[axis] = position[axis] + convolution.corner[axis];
    // An empty result reads no pixel.
    const auto largest = [&] {
      return Values{builder().scalar(reduce(Reducer::Max, k, unary(ExprKind::Abs, load(convolution.image, position))))};
    };
    const auto none = [&] { return Values{builder().scalar(real(DType::F32, HUGE_VAL))}; };
    return less_equal(load(builder().branch(less(0, domain[1]) & less(0, domain[2]), largest, none)[0]), kLargestValue);
  }

  // Whole images, or else rows of patches, that take about twice the L2 cache while they are transformed.
  std::vector<Cut> bands(const Shape& domain, int64_t channels, int64_t m) const {
    const int64_t patch_bytes = (m + 2) * (m + 2) * (channels + *domain[3].as_int()) * byte_size(DType::F32);
    const int64_t patches = std::max(kLeastPatches, 2 * cpu_.caches.l2_bytes / patch_bytes);
    const Expr patch_rows = ceil_div(patches, maximum(ceil_div(domain[2], m), 1));
    std::vector<Cut> cuts = cuts_for(domain, {0, 1}, patch_rows * m, m);
    cuts[1].multiple = m;
    return cuts;
  }

  void rewrite(const Op& op) override {
    if (!sizes_.contains(&op)) return copy(op);
    Builder& b = builder();
    Convolution convolution = *match(op);
    const WinogradMatrices matrices = winograd_matrices(sizes_[&op]);
    const Shape domain = b.resolve(map(op.domain));
    Value* filter = transformed_filter(convolution, indices(domain)[3], matrices);
    if (!filter) return copy(op);
    convolution.image = map(convolution.image);
    convolution.corner = map(convolution.corner);
    const Expr formula = map(op.exprs[0]), sum = map(convolution.sum);

    const auto finish_block = [&](const Block& block) {
      const Expr total = convolve_block(b, convolution, matrices, filter, block);
      const Exprs position = block.position();
      return transform(formula, [&](const Expr& expr, auto) {
        return expr == sum ? total : expr.is(ExprKind::Index) ? position[expr.number()] : Expr();
      });
    };
    const auto by_patches = [&] {
      return Values{compute_in_blocks(b, formula.dtype(), domain, bands(domain, convolution.channels(), sizes_[&op]),
                                      finish_block)};
    };
    bind(op.results,
         b.branch(is_moderate(convolution, domain), by_patches, [&] { return b.compute_all(domain, {formula}); }));
  }

  const Cpu& cpu_;
  int64_t forced_size_;
  std::unordered_map<const Op*, int64_t> sizes_;
  int64_t bytes_left_ = kMaxBytes;
};

}  // namespace

void use_winograd(Program& program, const Cpu& cpu, int64_t forced_size) { Winograd(program, cpu, forced_size).run(); }

}  // namespace ingot::passes

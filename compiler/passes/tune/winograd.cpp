#include "compiler/passes/tune/winograd.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "compiler/ir/axes.h"
#include "compiler/ir/estimate.h"
#include "compiler/ir/offsets.h"
#include "compiler/passes/rewriter.h"
#include "compiler/passes/tabulate.h"
#include "compiler/passes/tune/winograd_steps.h"

namespace ingot::passes {
namespace {

// With transformed pixels and weights up to this, no step overflows.
constexpr double kLargestValue = 65536;
// Of the transformed weights, in a whole program.
constexpr int64_t kMaxBytes = 96 << 20;
// The estimated time of the direct convolution must be this many times as long.
constexpr double kLeastGain = 1.25;
// A multiply-add of a transform, beside one of a product. Its sums are short, and it waits for memory.
constexpr double kTransformCost = 2;
// Fetching a weight from memory takes as long as using it for this many patches, for each lane of a vector.
constexpr double kPatchesPerFetch = 2.5;
// A band's patches and products take about so many bytes. It has enough patches to make up for reading the weights.
constexpr int64_t kBandBytes = 512 << 10;
constexpr int64_t kLeastPatches = 48;
constexpr int64_t kMostSequenceWeightBytes = 512 << 10;
// With free sizes, a call that has fewer patches takes the direct convolution.
constexpr int64_t kFewPatches = 12;

std::vector<WinogradMethod> methods_for(const Convolution& convolution, const Shape& domain) {
  const std::vector<Window>& windows = convolution.windows;
  const auto is_side = [&](int n) {
    return windows[n].axis == n + 1 && windows[n].taps() == 3 && windows[n].dilation == 1;
  };
  if (domain.size() == 4 && windows.size() == 2 && is_side(0) && is_side(1)) return {{windows, 2}, {windows, 4}};
  std::vector<WinogradMethod> methods;
  for (const Window& window : windows) methods.push_back({{window}, 4});
  return methods;
}

// For the cost model. A free batch may well be 1, and a free length is long, since a short one is tested for.
Shape likely_shape(const Shape& domain, const Convolution& convolution) {
  constexpr int64_t kLongSequence = 4096;
  Shape shape;
  for (int axis = 0; axis < std::ssize(domain); ++axis) {
    const int64_t unknown = convolution.windows.size() == 1 ? kLongSequence : kTypicalSize;
    shape.emplace_back(std::max<int64_t>(1, estimate(domain[axis], convolution.reach(axis) > 0 ? unknown : 1)));
  }
  return shape;
}

// Empty for the direct convolution. Costs are in multiply-adds.
std::optional<WinogradMethod> choose_method(const Convolution& convolution, const Shape& domain, int lanes) {
  const Shape shape = likely_shape(domain, convolution);
  const int64_t outputs = *shape.back().as_int(), padded_outputs = align_up(outputs, lanes);
  const auto cost_of_products = [&](int64_t taps, int64_t columns, double rows) {
    return static_cast<double>(taps * convolution.channels() * columns) * std::max(rows, kPatchesPerFetch * lanes);
  };
  // A dot tile leaves no lanes empty, but runs at half the speed.
  double least = cost_of_products(convolution.taps(), std::min(padded_outputs, 2 * outputs),
                                  estimate_count(shape) / static_cast<double>(outputs)) /
                 kLeastGain;
  std::optional<WinogradMethod> chosen;
  for (const WinogradMethod& method : methods_for(convolution, domain)) {
    // A sequence may well be too short to make up for reading more weights than the cache holds.
    const int64_t weight_bytes = convolution.taps() * convolution.channels() * outputs * byte_size(DType::F32);
    if (!method.is_square() && !domain[method.windows[0].axis].is_constant() && weight_bytes > kMostSequenceWeightBytes)
      continue;
    const double patches = estimate_count({method.patches(shape)});
    const int64_t taps = method.is_square() ? 1 : method.groups() * convolution.taps() / method.windows[0].taps();
    const int64_t transforms =
        method.input_work() * align_up(convolution.channels(), lanes) + method.output_work() * padded_outputs;
    const double cost = cost_of_products(method.points() * taps, padded_outputs, patches) +
                        kTransformCost * static_cast<double>(transforms) * patches;
    if (cost >= least) continue;
    least = cost;
    chosen = method;
  }
  return chosen;
}

// The same element, read from before the ops that only pad the image or repeat its pixels.
Expr read_through(const Expr& pixel) {
  const Value* image = pixel.value();
  if (!is_made_by(image, OpKind::Compute) || image->op->results.size() > 1 || image->rank() == 0) return pixel;
  const Expr& formula = formula_of(image);
  const Expr channel = indices(image->shape()).back();
  const bool is_padded =
      formula.is(ExprKind::When) && formula.arg(2).is_constant() && !uses_axis(formula.arg(0), channel);
  const Expr& read = is_padded ? formula.arg(1) : formula;
  if (!read.is(ExprKind::Load) || read.args().empty() || read.args().back() != channel || formula.has_reduce() ||
      uses_axis(offset_of(read) - channel, channel))
    return pixel;
  return substitute(replace(formula, read, read_through(read)), pixel.args());
}

class Winograd : public Rewriter {
 public:
  Winograd(Program& program, const Cpu& cpu, int64_t forced_size)
      : Rewriter(program), cpu_(cpu), forced_size_(forced_size) {}

 private:
  std::optional<WinogradMethod> method_for(const Convolution& convolution, const Shape& domain) const {
    if (forced_size_ == 0) return choose_method(convolution, domain, cpu_.lanes());
    const std::vector<WinogradMethod> methods = methods_for(convolution, domain);
    return forced_size_ == 2 ? methods.front() : methods.back();
  }

  bool prepare(const Function& function) override {
    chosen_.clear();
    for_each_hot_op(function.body, [&](const Op& op) {
      for (const Expr& sum : op.kind == OpKind::Compute ? unguarded_reductions(op.exprs) : Exprs()) {
        const std::optional<Convolution> found = find_convolution(op.domain, sum);
        if (found && method_for(*found, op.domain)) chosen_.insert(&op);
      }
    });
    return !chosen_.empty();
  }

  // Null if the weights are too large in value or in size.
  Value* transformed_filter(const Convolution& convolution, const WinogradMethod& method, const Expr& output_channel,
                            const WinogradMatrices& matrices) {
    Exprs axes = {method.windows[0].tap};
    for (const Window& window : convolution.windows) {
      if (window.tap != axes[0]) axes.push_back(window.tap);
    }
    const Expr taps = tabulate(builder(), convolution.weight, join_axes({axes, {convolution.channel, output_channel}}));
    if (!taps.is(ExprKind::Load) || !taps.value()->constant) return nullptr;
    const Array& filter = *taps.value()->constant;
    const int64_t bytes =
        filter.byte_count() / (method.is_square() ? 9 : method.windows[0].taps()) * method.points() * method.groups();
    const auto is_small = [](float weight) { return std::abs(weight) <= kLargestValue; };
    if (bytes > bytes_left_ || !std::ranges::all_of(filter.elements<float>(), is_small)) return nullptr;
    bytes_left_ -= bytes;
    return builder().constant((method.is_square() ? transform_square_filter : transform_long_filter)(matrices, filter));
  }

  // A band stays in the cache while it is transformed. It is cut along the first transformed axis, and those before.
  std::vector<Cut> bands(const Shape& domain, int64_t channels, const WinogradMethod& method) const {
    const Window& window = method.windows[0];
    const int64_t patch_bytes = method.points() * (channels + *domain.back().as_int()) * byte_size(DType::F32);
    const int64_t patches = std::max(kLeastPatches, std::min(kBandBytes, 2 * cpu_.caches.l2_bytes) / patch_bytes);
    const int64_t step = method.size * window.dilation;
    const Expr across = method.patches(join_axes({Shape(window.axis + 1, 1), axes_from(domain, window.axis + 1)}));
    std::vector<int> axes(window.axis + 1);
    std::iota(axes.begin(), axes.end(), 0);
    // The patches that groups share with the next band are transformed twice.
    std::vector<Cut> cuts =
        cuts_for(domain, axes, ceil_div(patches, maximum(across, 1)) * step, step * method.groups());
    cuts.back().multiple = step;
    return cuts;
  }

  Expr is_large(const Shape& domain, const WinogradMethod& method) const {
    const Window& window = method.windows[0];
    // An empty result reads no pixel.
    Expr has_elements = boolean(true);
    for (const Expr& size : domain) has_elements = has_elements & less(0, size);
    if (forced_size_ > 0 || domain[window.axis].is_constant()) return has_elements;
    return has_elements & less_equal(kFewPatches, method.patches(domain)) &
           less_equal(2 * method.size * window.dilation, domain[window.axis]);
  }

  // `sum` is the formula's only reduction. Null if it is better left as it is.
  Value* convolve(const Shape& domain, const Expr& formula, const Expr& sum) {
    Builder& b = builder();
    const std::optional<Convolution> found = find_convolution(domain, sum);
    const std::optional<WinogradMethod> method = found ? method_for(*found, domain) : std::nullopt;
    if (!method) return nullptr;
    const WinogradMatrices matrices = winograd_matrices(method->size, method->group_taps());
    Value* filter = transformed_filter(*found, *method, indices(domain).back(), matrices);
    if (!filter) return nullptr;

    // The first transform pads as it reads, so only the direct convolution needs a padded copy.
    Convolution convolution = *found;
    convolution.pixel = read_through(found->pixel);
    const auto try_band = [&](const Block& block) -> Tried {
      const WinogradBand band = convolve_band(b, convolution, *method, matrices, filter, block);
      const Exprs position = block.position();
      const Expr element = transform(formula, [&](const Expr& expr, auto) {
        return expr == found->sum ? band.sum : expr.is(ExprKind::Index) ? position[expr.number()] : Expr();
      });
      return {element, less_equal(largest_size(b, band.transformed), kLargestValue)};
    };
    const Attempt attempt = try_in_blocks(b, formula.dtype(), domain, bands(domain, found->channels(), *method),
                                          is_large(domain, *method), try_band);
    const auto direct = [&] {
      if (convolution.pixel == found->pixel) return b.compute_all(domain, {formula});
      // Without an extra axis the builder would merge this copy with the one outside, and so keep that alive.
      Value* image = found->pixel.value();
      const auto element = [&](const Exprs& i) { return read_through(load(image, axes_from(i, 1))); };
      Value* copied = b.compute(join_axes({{1}, image->shape()}), element);
      return b.compute_all(domain,
                           {replace(formula, found->pixel, load(copied, join_axes({{0}, found->pixel.args()})))});
    };
    return b.branch(attempt.has_succeeded, [&] { return Values{attempt.tensor}; }, direct)[0];
  }

  void rewrite(const Op& op) override {
    if (!chosen_.contains(&op)) return copy(op);
    const Shape domain = builder().resolve(map(op.domain));
    Exprs formulas = builder().resolve(map(op.exprs));
    for (Expr& formula : formulas) formula = substitute(formula, indices(domain));
    const Exprs sums = unguarded_reductions(formulas);
    if (formulas.size() == 1 && sums.size() == 1) {
      Value* result = convolve(domain, formulas[0], sums[0]);
      return result ? bind(op.result(), result) : copy(op);
    }
    for (const Expr& sum : sums) {
      if (Value* totals = convolve(domain, sum, sum))
        formulas = replace_all(formulas, sum, load(totals, indices(domain)));
    }
    bind(op.results, builder().compute_all(domain, formulas));
  }

  const Cpu& cpu_;
  int64_t forced_size_;
  std::unordered_set<const Op*> chosen_;
  int64_t bytes_left_ = kMaxBytes;
};

}  // namespace

void use_winograd(Program& program, const Cpu& cpu, int64_t forced_size) { Winograd(program, cpu, forced_size).run(); }

}  // namespace ingot::passes

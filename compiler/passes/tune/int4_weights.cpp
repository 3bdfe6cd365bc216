#include "compiler/passes/tune/int4_weights.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "compiler/ir/reductions.h"
#include "compiler/ir/walk.h"

namespace ingot::passes {

using namespace ir;

namespace {

constexpr int kGroup = 32;
constexpr int kFieldsInAWord = 8;
constexpr int kWordsInAGroup = kGroup / kFieldsInAWord;
constexpr int kTopLevel = 15;
constexpr int kFittingRounds = 2;
// With a field n in the top four bits of its fraction, the float 16 becomes 16 + n. So a field needs no conversion.
constexpr float kFieldBias = 16;
constexpr int kFieldPlace = 19;

using Group = std::array<float, kGroup>;

// Level n is start + n * step.
struct Levels {
  float start = 0, step = 0;

  Group nearest(const Group& weights) const {
    // Adding this leaves a float no bits for a fraction.
    constexpr float kRounder = 0x1p23f;
    const float factor = step > 0 ? 1 / step : 0;
    Group fields;
    for (int k = 0; k < kGroup; ++k)
      fields[k] = std::clamp((weights[k] - start) * factor, 0.0f, float{kTopLevel}) + kRounder - kRounder;
    return fields;
  }
};

Levels fit_levels(const Group& weights) {
  const auto [least, greatest] = std::ranges::minmax(weights);
  // A smaller step has no reciprocal.
  constexpr float kLeastStep = 1e-30f;
  Levels levels{least, greatest / kTopLevel - least / kTopLevel};
  if (levels.step < kLeastStep) return {least, 0};
  for (int round = 0; round < kFittingRounds; ++round) {
    const Group fields = levels.nearest(weights);
    double n = 0, nn = 0, w = 0, nw = 0;
    for (int k = 0; k < kGroup; ++k) {
      n += fields[k];
      nn += fields[k] * fields[k];
      w += weights[k];
      nw += double{fields[k]} * weights[k];
    }
    const double spread = kGroup * nn - n * n;
    if (spread <= 0) break;
    const double step = (kGroup * nw - n * w) / spread;
    levels = {static_cast<float>((w - step * n) / kGroup), static_cast<float>(step)};
  }
  return levels;
}

uint32_t to_bfloat16(float x) { return (std::bit_cast<uint32_t>(x) + 0x8000) >> 16; }
float from_bfloat16(uint32_t bits) { return std::bit_cast<float>(bits << 16); }

// Rounds the levels to what the word can hold: the step in its low half, and level -16 in its high half.
uint32_t to_word(Levels& levels) {
  const uint32_t step = to_bfloat16(levels.step);
  levels.step = from_bfloat16(step);
  const uint32_t base = to_bfloat16(levels.start - kFieldBias * levels.step);
  levels.start = from_bfloat16(base) + kFieldBias * levels.step;
  return base << 16 | step;
}

// The sum's axes, with its last as three: the group, the word and the field.
struct SplitAxes {
  Exprs axes;
  // The sum's own axes, and what stands for each.
  Exprs old_axes, positions;

  explicit SplitAxes(const Expr& sum) : old_axes(reduced_axes(sum)) {
    Exprs extents = reduced_extents(sum);
    extents.back() = extents.back() / kGroup;
    axes = inner_indices(join_axes({extents, {kWordsInAGroup, kFieldsInAWord}}));
    const auto last = static_cast<int>(extents.size()) - 1;
    positions = axes_between(axes, 0, last);
    positions.push_back(axes[last] * kGroup + axes[last + 1] * kFieldsInAWord + axes[last + 2]);
  }

  Expr of(const Expr& expr) const {
    return transform(expr, [&](const Expr& part, auto) {
      const auto found = std::ranges::find(old_axes, part);
      return found == old_axes.end() ? Expr() : positions[found - old_axes.begin()];
    });
  }
};

}  // namespace

std::optional<int> grouped_axis(const Expr& sum, const FloatProduct& product) {
  const Expr k = reduced_axes(sum).back();
  if (!(k.arg(0) % kGroup).is_zero()) return {};
  const Exprs& position = product.weights.args();
  const auto uses_k = [&](const Expr& at) { return uses_axis(at, k); };
  if (std::ranges::count_if(position, uses_k) != 1) return {};
  const auto axis = static_cast<int>(std::ranges::find_if(position, uses_k) - position.begin());
  const Expr start = position[axis] - k;
  const bool has_whole_groups = !uses_k(start) && start.index_mask() == 0 && (start % kGroup).is_zero() &&
                                (product.weights.value()->size(axis) % kGroup).is_zero();
  return has_whole_groups ? std::optional(axis) : std::nullopt;
}

Int4Weights to_int4_weights(const Array& weights, int axis) {
  Ints shape = weights.shape();
  const int64_t run = element_count({shape.begin() + axis + 1, shape.end()});
  shape[axis] /= kGroup;
  Int4Weights result{.levels = Array(DType::I32, shape)};
  shape.insert(shape.begin() + axis + 1, kWordsInAGroup);
  result.fields = Array(DType::I32, shape);

  const std::span<const float> values = weights.elements<float>();
  const std::span<uint32_t> words = result.fields.elements<uint32_t>();
  for (int64_t i = 0; i < result.levels.size(); ++i) {
    const int64_t row = i / run, column = i % run;
    Group group;
    for (int k = 0; k < kGroup; ++k) group[k] = values[(row * kGroup + k) * run + column];
    Levels levels = fit_levels(group);
    result.levels.elements<uint32_t>()[i] = to_word(levels);
    const Group fields = levels.nearest(group);
    for (int k = 0; k < kGroup; ++k) {
      words[(row * kWordsInAGroup + k / kFieldsInAWord) * run + column] |= static_cast<uint32_t>(fields[k])
                                                                           << (k % kFieldsInAWord * 4);
    }
  }
  return result;
}

Expr int4_product(const Expr& sum, const FloatProduct& product, Value* fields, Value* levels) {
  const int axis = *grouped_axis(sum, product);
  const SplitAxes split(sum);
  Exprs group;
  for (const Expr& at : product.weights.args()) group.push_back(split.of(at));
  group[axis] = group[axis] / kGroup;
  const Expr word = load(fields, insert_axis(group, axis + 1, split.axes[split.axes.size() - 2]));
  const Expr distance = split.axes.back() * 4 - kFieldPlace;
  const Expr placed = word >> cast(DType::I32, maximum(distance, 0)) << cast(DType::I32, maximum(-distance, 0));
  const Expr biased = bitcast(DType::F32, (placed & (kTopLevel << kFieldPlace)) | std::bit_cast<int32_t>(kFieldBias));
  const Expr pair = load(levels, group);
  const Expr weight = biased * bitcast(DType::F32, pair << 16) + bitcast(DType::F32, pair & ~0xffff);
  return reduce(Reducer::Sum, split.axes, split.of(product.padded_activation()) * weight);
}

}  // namespace ingot::passes

#include "compiler/passes/tune/int8_weights.h"

#include <algorithm>
#include <cmath>

namespace ingot::passes {
namespace {

// A share of the finest step.
constexpr float kLevelSlack = 0.01f;
constexpr float kTinyMagnitude = 1e-30f;

// The elements of one channel are `runs` runs of `run`, which begin `stride` apart.
struct Channel {
  const float* first;
  int64_t runs, run, stride;

  bool is_on_levels(float step, float slack) const {
    for (int64_t n = 0; n < runs; ++n) {
      for (const float weight : std::span(first + n * stride, run)) {
        if (std::abs(weight - std::rint(weight / step) * step) > slack) return false;
      }
    }
    return true;
  }

  float scale(float largest) const {
    const float finest = largest / INT8_MAX;
    for (int top = INT8_MAX; top > INT8_MAX / 2; --top) {
      if (const float step = largest / static_cast<float>(top); is_on_levels(step, finest * kLevelSlack)) return step;
    }
    return finest;
  }
};

}  // namespace

Array widened(const Array& weights) {
  if (weights.dtype() == DType::F32) return weights;
  Array wide(DType::F32, weights.shape());
  for (int64_t i = 0; i < wide.size(); ++i) wide.elements<float>()[i] = static_cast<float>(weights.double_at(i));
  return wide;
}

Int8Weights to_int8_weights(const Array& weights, int channel_axis) {
  const Ints& shape = weights.shape();
  const int64_t channels = shape[channel_axis], run = element_count({shape.begin() + channel_axis + 1, shape.end()});
  Int8Weights result{Array(DType::I8, shape), Array(DType::F32, {channels})};
  const std::span<const float> values = weights.elements<float>();
  const std::span<float> scales = result.scales.elements<float>();
  const auto for_each_weight = [&](auto action) {
    for (int64_t i = 0; i < weights.size();) {
      for (int64_t c = 0; c < channels; ++c) {
        for (const int64_t end = i + run; i < end; ++i) action(i, c);
      }
    }
  };
  std::ranges::fill(scales, kTinyMagnitude);
  for_each_weight([&](int64_t i, int64_t c) { scales[c] = std::max(scales[c], std::abs(values[i])); });
  for (int64_t c = 0; c < channels && !values.empty(); ++c)
    scales[c] = Channel{&values[c * run], weights.size() / (channels * run), run, channels * run}.scale(scales[c]);

  const std::span<int8_t> bytes = result.elements.elements<int8_t>();
  Ints totals(channels);
  for_each_weight([&](int64_t i, int64_t c) {
    bytes[i] = static_cast<int8_t>(std::lrint(values[i] / scales[c]));
    totals[c] += std::abs(bytes[i]);
  });
  for (const int64_t total : totals) result.largest_total = std::max(result.largest_total, total);
  return result;
}

}  // namespace ingot::passes

// Float weights as bytes, with a symmetric scale for each channel.
#pragma once

#include "compiler/support/array.h"

namespace ingot::passes {

struct Int8Weights {
  Array elements, scales;
  // The greatest sum of one channel's magnitudes, which bounds a product's total.
  int64_t largest_total = 0;
};

// `weights` are finite f32. A channel that was rounded in training keeps its own levels, and so loses nothing.
Int8Weights to_int8_weights(const Array& weights, int channel_axis);

// Any float array as f32.
Array widened(const Array& weights);

}  // namespace ingot::passes

// The triangular mel filters of TensorFlow's Mfcc. Their peaks cut the spectrum into bands; the bins of band n feed
// the falling side of filter n - 1 and the rising side of filter n.
#pragma once

#include "runtime/call.h"

namespace ingot::rt {
namespace {

inline double hertz_to_mel(double hertz) { return 1127.0 * __builtin_log1p(hertz / 700.0); }

// (positive i32 sample rate, f64[lowest, highest frequency])
//   -> i32 the first bin of each band and the end[filters + 2], f32 falling and rising weights[bins, 2].
// If the spectrum ends below the highest frequency, the first edge is -1.
inline Status mel_filters(Call& call) {
  const int64_t filters = call.results[0].size(0) - 2, bins = call.results[1].size(0);
  const double lowest = call.operands[1].data<double>()[0], highest = call.operands[1].data<double>()[1];
  const double bin_width = 0.5 * *call.operands[0].data<int32_t>() / static_cast<double>(bins - 1);
  int32_t* edges = call.results[0].data<int32_t>();
  float* weights = call.results[1].data<float>();
  for (int64_t i = 0; i < 2 * bins; ++i) weights[i] = 0;
  for (int64_t band = 0; band < filters + 2; ++band) edges[band] = -1;
  if (!(highest / bin_width < static_cast<double>(bins))) return kOk;

  const double low_mel = hertz_to_mel(lowest),
               spacing = (hertz_to_mel(highest) - low_mel) / static_cast<double>(filters + 1);
  const auto band_end = [&](int64_t band) { return low_mel + spacing * static_cast<double>(band + 1); };
  auto bin = static_cast<int32_t>(1.5 + lowest / bin_width);
  int64_t band = 0;
  for (edges[0] = bin; bin <= static_cast<int32_t>(highest / bin_width); ++bin) {
    const double mel = hertz_to_mel(bin * bin_width);
    while (band < filters && band_end(band) < mel) edges[++band] = bin;
    const double falling = (band_end(band) - mel) / spacing;
    weights[2 * bin] = static_cast<float>(falling);
    weights[2 * bin + 1] = static_cast<float>(1 - falling);
  }
  while (band <= filters) edges[++band] = bin;
  return kOk;
}

// (f32 magnitudes[rows, bins], the results of mel_filters) -> f32[rows, filters]
inline Status mel_energies(Call& call) {
  const int64_t rows = call.results[0].size(0), filters = call.results[0].size(1);
  const int32_t* edges = call.operands[1].data<int32_t>();
  const float* weights = call.operands[2].data<float>();
  for (int64_t row = 0; row < rows; ++row) {
    const float* magnitudes = call.operands[0].data<float>() + row * call.operands[0].size(1);
    float* energies = call.results[0].data<float>() + row * filters;
    float previous_rising = 0;
    for (int64_t band = 0; band <= filters; ++band) {
      float falling = 0, rising = 0;
      for (int64_t bin = edges[band]; bin < edges[band + 1]; ++bin) {
        falling += magnitudes[bin] * weights[2 * bin];
        rising += magnitudes[bin] * weights[2 * bin + 1];
      }
      // With too short a spectrum TensorFlow's coefficients are zero, as are the logarithms of these ones.
      if (band > 0) energies[band - 1] = edges[0] < 0 ? 1 : previous_rising + falling;
      previous_rising = rising;
    }
  }
  return kOk;
}

}  // namespace
}  // namespace ingot::rt

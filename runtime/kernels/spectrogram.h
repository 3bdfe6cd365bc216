// The power spectrogram of audio. It is computed in double precision, as in TensorFlow: beside a loud tone, single
// precision would bury the quiet bins, and the logarithm that follows would show it.
#pragma once

#include "runtime/signal/fft.h"

namespace ingot::rt {
namespace {

// (f32[samples, channels], f64 window, i64 stride, plan) -> f32[channels, frames, bins]
inline Status audio_spectrogram(Call& call) {
  const Tensor& result = call.results[0];
  const int64_t channels = result.size(0), frames = result.size(1), bins = result.size(2);
  const int64_t window_size = call.operands[1].size(0), stride = *call.operands[2].data<int64_t>();
  const double* window = call.operands[1].data<double>();
  return with_widest(call, [&](auto width) -> Status {
    Fft<double, decltype(width)> fft(call, 2 * (bins - 1), true);
    if (!fft.has_memory()) return call.out_of_memory();
    const auto read = [&](int64_t row, int64_t lane) {
      const float* samples = call.operands[0].data<float>() + row % frames * stride * channels + row / frames;
      fft.set_real_input(lane, [&](int64_t i) { return i < window_size ? samples[i * channels] * window[i] : 0.0; });
    };
    const auto write = [&](int64_t row, int64_t lane) {
      float* power = result.data<float>() + row * bins;
      for (int64_t i = 0; i < bins; ++i) {
        const FftPoint<double> bin = fft.output(i, lane);
        power[i] = static_cast<float>(bin.re * bin.re + bin.im * bin.im);
      }
    };
    fft.for_each_row(channels * frames, read, [&] { fft.transform_real(); }, write);
    return kOk;
  });
}

}  // namespace
}  // namespace ingot::rt

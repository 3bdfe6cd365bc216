// Fourier transforms of each row of a matrix, in single precision. The last two operands are the plan.
#pragma once

#include "runtime/signal/fft.h"

namespace ingot::rt {
namespace {

// (c64[rows, length], i64: whether it is the inverse, plan) -> c64[rows, length]
inline Status fft_complex(Call& call) {
  const int64_t length = call.results[0].size(1);
  if (call.results[0].count() == 0) return kOk;
  return with_widest(call, [&](auto width) -> Status {
    Fft<float, decltype(width)> fft(call, length, false);
    if (!fft.has_memory()) return call.out_of_memory();
    // The inverse is the conjugate of the transform of the conjugate.
    const bool inverse = *call.operands[1].data<int64_t>() != 0;
    const float sign = inverse ? -1.0f : 1.0f, scale = inverse ? 1 / static_cast<float>(length) : 1.0f;
    const auto read = [&](int64_t row, int64_t lane) {
      const auto* signal = call.operands[0].data<FftPoint<float>>() + row * length;
      for (int64_t i = 0; i < length; ++i) fft.set_input(i, lane, {signal[i].re, sign * signal[i].im});
    };
    const auto write = [&](int64_t row, int64_t lane) {
      auto* bins = call.results[0].data<FftPoint<float>>() + row * length;
      for (int64_t i = 0; i < length; ++i)
        bins[i] = {scale * fft.output(i, lane).re, sign * scale * fft.output(i, lane).im};
    };
    fft.for_each_row(call.results[0].size(0), read, [&] { fft.transform(); }, write);
    return kOk;
  });
}

// (f32[rows, length], plan) -> c64[rows, length / 2 + 1]. The length is positive.
inline Status fft_real(Call& call) {
  const int64_t length = call.operands[0].size(1), bin_count = call.results[0].size(1);
  return with_widest(call, [&](auto width) -> Status {
    Fft<float, decltype(width)> fft(call, length, true);
    if (!fft.has_memory()) return call.out_of_memory();
    const auto read = [&](int64_t row, int64_t lane) {
      const float* signal = call.operands[0].data<float>() + row * length;
      fft.set_real_input(lane, [&](int64_t i) { return signal[i]; });
    };
    const auto write = [&](int64_t row, int64_t lane) {
      auto* bins = call.results[0].data<FftPoint<float>>() + row * bin_count;
      for (int64_t i = 0; i < bin_count; ++i) bins[i] = fft.output(i, lane);
    };
    fft.for_each_row(call.results[0].size(0), read, [&] { fft.transform_real(); }, write);
    return kOk;
  });
}

// (c64[rows, length / 2 + 1], plan) -> f32[rows, length]. The length is positive.
inline Status fft_real_inverse(Call& call) {
  const int64_t length = call.results[0].size(1), bin_count = call.operands[0].size(1);
  return with_widest(call, [&](auto width) -> Status {
    Fft<float, decltype(width)> fft(call, length, true);
    if (!fft.has_memory()) return call.out_of_memory();
    const float scale = 1 / static_cast<float>(length);
    const auto read = [&](int64_t row, int64_t lane) {
      fft.set_spectrum(lane, call.operands[0].data<FftPoint<float>>() + row * bin_count);
    };
    const auto write = [&](int64_t row, int64_t lane) {
      float* signal = call.results[0].data<float>() + row * length;
      for (int64_t i = 0; i < length; ++i) signal[i] = scale * fft.real_output(i, lane);
    };
    fft.for_each_row(call.results[0].size(0), read, [&] { fft.transform(); }, write);
    return kOk;
  });
}

}  // namespace
}  // namespace ingot::rt

// Plays beeps in white noise through the filter, and measures how much cleaner they come out.
#include <cmath>
#include <cstdio>
#include <random>

#include "filter.h"

// At 16 kHz: a quarter of a second of 440 Hz, then as much silence.
static float beeps(int time) {
  return time % 8000 < 4000 ? 0 : 0.3f * std::sin(0.1728f * static_cast<float>(time % 8000));
}

int main() {
  static Filter filter;
  std::mt19937 random(1);
  std::uniform_real_distribution<float> noise(-0.1f, 0.1f);
  double noise_before = 0, noise_after = 0;
  Filter::Frame in, out;
  const int size = static_cast<int>(in.size());
  for (int start = 0; start < 5 * 16000; start += size) {
    for (int i = 0; i < size; ++i) in[i] = beeps(start + i) + noise(random);
    if (const ingot::Status status = filter.process(in, out); !status) {
      std::fprintf(stderr, "error: %s\n", status.message());
      return 1;
    }
    for (int i = 0; i < size; ++i) {
      noise_before += std::pow(in[i] - beeps(start + i), 2);
      noise_after += std::pow(out[i] - beeps(start + i - size), 2);
    }
  }
  const double gain = 10 * std::log10(noise_before / noise_after);
  std::printf("%.1f dB less noise, in %zu bytes of memory\n", gain, sizeof filter);
  return gain > 5 ? 0 : 1;
}

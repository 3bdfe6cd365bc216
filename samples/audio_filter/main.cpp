// Removes steady noise from a stream of mono float32 samples:
//   sox noisy.wav -t f32 -c 1 -r 16000 - | audio_filter | sox -t f32 -c 1 -r 16000 - clean.wav
#include <cstdio>

#include "filter.h"

int main() {
  static Filter filter;
  for (;;) {
    Filter::Frame in{}, out{};
    const std::size_t count = std::fread(in.data(), sizeof(float), in.size(), stdin);
    if (count == 0) return std::ferror(stdin) != 0;
    if (const ingot::Status status = filter.process(in, out); !status) {
      std::fprintf(stderr, "error: %s\n", status.message());
      return 1;
    }
    if (std::fwrite(out.data(), sizeof(float), count, stdout) != count) return 1;
  }
}

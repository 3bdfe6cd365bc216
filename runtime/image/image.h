// What the image decoders share. They read untrusted bytes: each checks that the file is long enough to hold the pixels
// that it declares before it takes memory for them.
#pragma once

#include "runtime/image/options.h"
#include "runtime/text/text.h"

namespace ingot::rt {
namespace {

// What is wrong with a file, or null.
using Problem = const char*;
constexpr char kCutShort[] = "it is cut short";
constexpr char kTooManyPixels[] = "it has more than 134,217,728 pixels";
// Compared by address.
constexpr char kNoMemory[] = "out of memory";

// Reads fields in order. Past the end it gives zeros, and remembers that.
class ByteReader {
 public:
  explicit ByteReader(Text bytes) : rest_(bytes) {}

  Text rest() const { return rest_; }
  bool is_cut_short() const { return is_cut_short_; }

  Text take(int64_t count) {
    is_cut_short_ |= count < 0 || count > rest_.size;
    const Text taken{rest_.data, is_cut_short_ ? 0 : count};
    rest_ = text_from(rest_, is_cut_short_ ? rest_.size : count);
    return taken;
  }

  uint8_t byte() { return static_cast<uint8_t>(big_endian(1)); }

  uint32_t big_endian(int count) {
    const Text bytes = take(count);
    uint32_t number = 0;
    for (int64_t i = 0; i < bytes.size; ++i) number = number << 8 | byte_at(bytes, i);
    return number;
  }

  uint32_t little_endian(int count) { return __builtin_bswap32(big_endian(count)) >> (32 - 8 * count); }

 private:
  Text rest_;
  bool is_cut_short_ = false;
};

template <int64_t kSize>
bool starts_with(Text text, const char (&prefix)[kSize]) {
  return text.size >= kSize - 1 && same_text({text.data, kSize - 1}, {prefix, kSize - 1});
}

inline int32_t divide_up(int32_t a, int32_t b) { return (a + b - 1) / b; }
inline int32_t clamp_to(int32_t x, int32_t low, int32_t high) { return x < low ? low : x > high ? high : x; }
inline uint8_t saturate_byte(int32_t x) { return static_cast<uint8_t>(clamp_to(x, 0, 255)); }
inline void fill_bytes(void* to, int byte, int64_t count) { __builtin_memset(to, byte, static_cast<size_t>(count)); }

inline bool has_too_many_pixels(int64_t frames, int64_t height, int64_t width) {
  return multiply_sizes(frames, multiply_sizes(height, width)) > kMaxImagePixels;
}

// Makes the first result [frames, height, width, channels], or the same without frames. Returns its memory, or null.
inline uint8_t* allocate_image(Call& call, int64_t frames, int64_t height, int64_t width, int64_t channels) {
  const int64_t sizes[] = {frames, height, width, channels}, rank = call.results[0].rank;
  for (int64_t axis = 0; axis < rank; ++axis) call.results[0].sizes()[axis] = sizes[4 - rank + axis];
  return call.allocate<uint8_t>(0);
}

}  // namespace
}  // namespace ingot::rt

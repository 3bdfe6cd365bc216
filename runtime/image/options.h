// What the compiler tells the image decoders, as a vector of i64.
#pragma once

#include <stdint.h>

namespace ingot::rt {
namespace {

enum class ImageFormat : int32_t { Unknown, Jpeg, Png, Gif, Bmp };

// What becomes of a GIF's frames.
enum class GifFrames : int64_t { All, First, OnlyOne, Refused };

struct ImageOptions {
  // 1, 3 or 4, or 0 for those of the file.
  int64_t channels;
  GifFrames gif_frames;
  // The rest is for JPEG. The image is made smaller by `ratio`: 1, 2, 4 or 8.
  int64_t ratio;
  int64_t interpolates_chroma;
  int64_t has_accurate_dct;
  int64_t accepts_truncation;
};

// Over all frames. With this, no sample count overflows 32 bits.
constexpr int64_t kMaxImagePixels = int64_t{1} << 27;

}  // namespace
}  // namespace ingot::rt

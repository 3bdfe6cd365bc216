// Uncompressed BMP files of 8, 24 or 32 bits a pixel. As in TensorFlow, 8 bits are a grey level, whatever the palette.
#pragma once

#include "runtime/image/image.h"

namespace ingot::rt {
namespace {

inline Problem decode_bmp(Call& call, Text file, const ImageOptions& options) {
  constexpr uint32_t kUncompressed = 0, kBitFields = 3;
  ByteReader header(file);
  header.take(10);
  const int64_t pixels_at = header.little_endian(4);
  header.take(4);
  const int64_t width = static_cast<int32_t>(header.little_endian(4));
  // Rows are stored from the bottom up, unless this is negative.
  const int64_t signed_height = static_cast<int32_t>(header.little_endian(4));
  header.take(2);
  const uint32_t bits = header.little_endian(2), compression = header.little_endian(4);
  if (header.is_cut_short()) return kCutShort;
  if (options.channels == 1) return "a BMP file cannot be decoded to 1 channel";
  if (bits != 8 && bits != 24 && bits != 32) return "its pixels are not of 8, 24 or 32 bits";
  if (compression != kUncompressed && compression != kBitFields) return "it is a compressed BMP file";
  const int64_t height = signed_height < 0 ? -signed_height : signed_height;
  if (width <= 0 || height == 0) return "it has no pixels";
  if (has_too_many_pixels(1, height, width)) return kTooManyPixels;
  const int64_t stored = bits / 8, stride = (stored * width + 3) & ~int64_t{3};
  if (pixels_at + stride * height > file.size) return kCutShort;

  const int64_t channels = options.channels != 0 ? options.channels : stored;
  uint8_t* out = allocate_image(call, 1, height, width, channels);
  if (out == nullptr) return kNoMemory;
  for (int64_t y = 0; y < height; ++y) {
    const Text row = text_from(file, pixels_at + stride * (signed_height < 0 ? y : height - 1 - y));
    for (int64_t x = 0; x < width; ++x) {
      for (int64_t c = 0; c < channels && c < 3; ++c) *out++ = byte_at(row, stored == 1 ? x : x * stored + 2 - c);
      if (channels == 4) *out++ = stored == 4 ? byte_at(row, x * 4 + 3) : 255;
    }
  }
  return nullptr;
}

}  // namespace
}  // namespace ingot::rt

// Baseline and progressive JPEG files, with the pixels that libjpeg-turbo gives. This file upsamples the planes and
// converts their colours.
#pragma once

#include "runtime/image/jpeg_scans.h"

namespace ingot::rt {
namespace {

struct ImageWindow {
  int32_t top, left, height, width;
};

// Gives the rows of one component at the image's resolution, for `width` columns from `left`, which starts an MCU.
class JpegUpsampler {
 public:
  Problem start(Call& call, const JpegFile& file, const JpegComponent& component, const ImageOptions& options,
                int32_t left, int32_t width) {
    const int32_t least = 8 / static_cast<int32_t>(options.ratio);
    const int32_t across = component.across * component.block_size, down = component.down * component.block_size;
    if (file.across * least % across != 0 || file.down * least % down != 0)
      return "its sampling factors are fractional";
    across_ = file.across * least / across;
    down_ = file.down * least / down;
    pixels_ = component.pixels + left / across_;
    stride_ = component.stride();
    width_ = divide_up(width, across_);
    height_ = divide_up(file.height * down, 8 * file.down);
    // libjpeg-turbo repeats the pixels of a very narrow image, and of a window that is narrower still.
    const bool is_wide_enough = divide_up(file.width * across, 8 * file.across) > 2 && width_ > 1;
    interpolates_ =
        options.interpolates_chroma && least > 1 && across_ <= 2 && down_ <= 2 && (across_ == 1 || is_wide_enough);
    row_ = call.temporary<uint8_t>((width_ + kLaneCount) * across_);
    sums_ = call.temporary<uint16_t>(width_ + 2 + kLaneCount);
    return row_ != nullptr && sums_ != nullptr ? nullptr : kNoMemory;
  }

  const uint8_t* row(int32_t y) const {
    const uint8_t* nearest = pixels_ + y / down_ * stride_;
    if (across_ == 1 && (down_ == 1 || !interpolates_)) return nearest;
    const int64_t width = width_, across = across_;
    uint8_t* __restrict out = row_;
    if (!interpolates_) {
      for (int64_t copy = 0; copy < across; ++copy) {
        for (int64_t x = 0; x < width; ++x) out[x * across + copy] = nearest[x];
      }
      return out;
    }
    // A triangle filter: on each axis, 3/4 of the nearest sample and 1/4 of the next. The rounding alternates.
    const uint8_t* next = down_ == 1 ? nearest : pixels_ + clamp_to(y / 2 + 2 * (y % 2) - 1, 0, height_ - 1) * stride_;
    uint16_t* sums = sums_ + 1;
    for (int64_t x = 0; x < width; x += kLaneCount) {
      const Lanes sum = widen_bytes(nearest + x) * 3 + widen_bytes(next + x);
      across == 1 ? store_bytes(out + x, (sum + static_cast<uint16_t>(1 + y % 2)) >> 2)
                  : write_unaligned(sums + x, sum);
    }
    if (across == 1) return out;
    sums[-1] = sums[0];
    sums[width] = sums[width - 1];
    const uint16_t even_bias = down_ == 1 ? 4 : 8, odd_bias = down_ == 1 ? 8 : 7;
    for (int64_t x = 0; x < width; x += kLaneCount) {
      const Lanes own = load_lanes(sums + x) * 3;
      const Lanes even = (own + load_lanes(sums + x - 1) + even_bias) >> 4,
                  odd = (own + load_lanes(sums + x + 1) + odd_bias) >> 4;
      write_unaligned(out + 2 * x, even | odd << 8);
    }
    return out;
  }

 private:
  const uint8_t* pixels_;
  int64_t stride_;
  int32_t width_, height_, across_, down_;
  bool interpolates_;
  uint8_t* row_;
  uint16_t* sums_;
};

// JFIF's equations with 16 bits of fraction, split so that every product has 16-bit factors.
inline void convert_chroma_to_rgb(const uint8_t* const* rows, int64_t width, uint8_t* out) {
  // x * factor / 65536, rounded
  const auto times = [](Lanes x, int16_t factor) { return shift_signed(multiply_high(x + x, factor) + 1, 1); };
  const uint8_t *lumas = rows[0], *blues = rows[1], *reds = rows[2];
  for (int64_t x = 0; x < width; x += kLaneCount) {
    const Lanes luma = widen_bytes(lumas + x), cb = widen_bytes(blues + x) - 128, cr = widen_bytes(reds + x) - 128;
    // Green rounds a sum of two products, so their low halves may carry.
    const Lanes a = cr * 18734, b = -cb * 22554, carry = ((((a & b) + ((a ^ b) >> 1)) >> 1) + 8192) >> 14;
    const Lanes green = saturate_bytes(luma - cr + multiply_high(cr, 18734) + multiply_high(cb, -22554) + carry);
    const Lanes red_green = saturate_bytes(luma + cr + times(cr, 26345)) | green << 8;
    const Lanes blue = saturate_bytes(luma + cb + cb + times(cb, -14942));
    // Four bytes a pixel. The fourth is overwritten by the next pixel, so the row's last vector copies three.
    const Lanes pixels[] = {zip_low(red_green, blue), zip_high(red_green, blue)};
    const auto* bytes = reinterpret_cast<const uint8_t*>(pixels);
    if (x + kLaneCount < width) {
#pragma GCC unroll 8
      for (int64_t i = 0; i < kLaneCount; ++i) copy_bytes(out + 3 * (x + i), bytes + 4 * i, 4);
    } else {
      for (int64_t i = 0; x + i < width; ++i) copy_bytes(out + 3 * (x + i), bytes + 4 * i, 3);
    }
  }
}

inline void write_jpeg_row(const JpegFile& file, const uint8_t* const* rows, int64_t width, int32_t channels,
                           uint8_t* out) {
  const bool is_grey = file.component_count == 1, has_chroma = file.has_chroma();
  if (channels == 1 && (is_grey || has_chroma)) return copy_bytes(out, rows[0], width);
  const uint8_t *red = rows[0], *green = rows[is_grey ? 0 : 1], *blue = rows[is_grey ? 0 : 2];
  if (channels == 1) {
    for (int64_t x = 0; x < width; ++x)
      out[x] = static_cast<uint8_t>((19595 * red[x] + 38470 * green[x] + 7471 * blue[x] + 32768) >> 16);
    return;
  }
  if (has_chroma) convert_chroma_to_rgb(rows, width, out);
  for (int64_t x = 0; !has_chroma && x < width; ++x) {
    out[3 * x] = red[x];
    out[3 * x + 1] = green[x];
    out[3 * x + 2] = blue[x];
  }
  // CMYK. Adobe's files store the inks inverted, and luma and chroma stand for their complements.
  for (int64_t i = 0; file.component_count == 4 && i < 3 * width; ++i) {
    const int32_t light = file.has_adobe_marker && !has_chroma ? out[i] : 255 - out[i], black = rows[3][i / 3];
    out[i] = static_cast<uint8_t>(light * (file.has_adobe_marker ? black : 255 - black) / 255);
  }
}

inline Problem read_jpeg_header(Call& call, ByteReader& in, JpegFile*& file, JpegScan& scan) {
  file = call.temporary<JpegFile>(1);
  if (file == nullptr) return kNoMemory;
  fill_bytes(file, 0, sizeof *file);
  if (const Problem problem = file->read_to_scan(in, scan)) return problem;
  return scan.part_count == 0 ? kCutShort : nullptr;
}

// `crop` may be null.
inline Problem decode_jpeg(Call& call, Text bytes, const ImageOptions& options, const ImageWindow* crop) {
  ByteReader in(bytes);
  JpegFile* file = nullptr;
  JpegScan scan{};
  if (const Problem problem = read_jpeg_header(call, in, file, scan)) return problem;
  if (has_too_many_pixels(1, file->height, file->width)) return kTooManyPixels;
  const int32_t channels = options.channels != 0        ? static_cast<int32_t>(options.channels)
                           : file->component_count == 1 ? 1
                                                        : 3;
  if (channels == 4) return "a JPEG file cannot be decoded to 4 channels";
  if (channels == 1 && file->component_count == 4) return "a CMYK file cannot be decoded to 1 channel";
  const auto ratio = static_cast<int32_t>(options.ratio);
  const ImageWindow whole{0, 0, divide_up(file->height, ratio), divide_up(file->width, ratio)};
  const ImageWindow window = crop != nullptr ? *crop : whole;
  if (window.top < 0 || window.left < 0 || window.height < 1 || window.width < 1 ||
      window.height > whole.height - window.top || window.width > whole.width - window.left) {
    return "the crop window is empty, or not inside it";
  }
  if (const Problem problem = JpegScanReader(*file, options).read_all(call, in, scan)) return problem;

  // libjpeg-turbo upsamples a window as if the image began at the window's first MCU, and ended with the window.
  const int32_t margin = window.left % (file->across * 8 / ratio);
  const int32_t used = channels == 1 && file->has_chroma() ? 1 : file->component_count;
  JpegUpsampler upsamplers[4];
  for (int32_t i = 0; i < used; ++i) {
    const Problem problem =
        upsamplers[i].start(call, *file, file->components[i], options, window.left - margin, margin + window.width);
    if (problem != nullptr) return problem;
  }
  uint8_t* out = allocate_image(call, 1, window.height, window.width, channels);
  if (out == nullptr) return kNoMemory;
  for (int32_t y = 0; y < window.height; ++y, out += int64_t{window.width} * channels) {
    const uint8_t* rows[4] = {};
    for (int32_t i = 0; i < used; ++i) rows[i] = upsamplers[i].row(window.top + y) + margin;
    write_jpeg_row(*file, rows, window.width, channels, out);
  }
  return nullptr;
}

}  // namespace
}  // namespace ingot::rt

// PNG files of every colour type and depth. Channels are converted as TensorFlow has libpng convert them.
#pragma once

#include "runtime/image/inflate.h"
#include "runtime/image/png_file.h"

namespace ingot::rt {
namespace {

// The pixels that one pass holds: all, or one of the seven lattices of an interlaced file.
struct PngPass {
  int32_t left, top, column_step, row_step;
  int32_t width, height;
  int64_t row_bytes;
};

inline PngPass png_pass(const PngFile& png, int number) {
  constexpr uint8_t kLattices[7][4] = {{0, 0, 8, 8}, {4, 0, 8, 8}, {0, 4, 4, 8}, {2, 0, 4, 4},
                                       {0, 2, 2, 4}, {1, 0, 2, 2}, {0, 1, 1, 2}};
  const uint8_t* lattice = kLattices[number];
  PngPass pass{0, 0, 1, 1, 0, 0, 0};
  if (png.is_interlaced) pass = {lattice[0], lattice[1], lattice[2], lattice[3], 0, 0, 0};
  pass.width = divide_up(png.width - pass.left, pass.column_step);
  pass.height = pass.width == 0 ? 0 : divide_up(png.height - pass.top, pass.row_step);
  pass.row_bytes = (int64_t{pass.width} * png.samples() * png.depth + 7) >> 3;
  return pass;
}

inline int32_t predict_paeth(int32_t left, int32_t above, int32_t corner) {
  const int32_t to_left = __builtin_abs(above - corner), to_above = __builtin_abs(left - corner);
  const int32_t to_corner = __builtin_abs(left + above - 2 * corner);
  const int32_t nearest = to_above <= to_corner ? above : corner;
  return to_left <= (to_above <= to_corner ? to_above : to_corner) ? left : nearest;
}

// `step` is the bytes of a pixel, at least 1. False for an unknown filter.
inline bool unfilter_png_row(int filter, uint8_t* row, const uint8_t* above, int64_t size, int64_t step) {
  const auto add = [&](auto predict) {
    for (int64_t i = 0; i < step; ++i) row[i] = static_cast<uint8_t>(row[i] + predict(0, above[i], 0));
    for (int64_t i = step; i < size; ++i) {
      row[i] = static_cast<uint8_t>(row[i] + predict(row[i - step], above[i], above[i - step]));
    }
  };
  if (filter == 1) add([](int32_t left, int32_t, int32_t) { return left; });
  if (filter == 2) add([](int32_t, int32_t up, int32_t) { return up; });
  if (filter == 3) add([](int32_t left, int32_t up, int32_t) { return (left + up) >> 1; });
  if (filter == 4) add(predict_paeth);
  return filter <= 4;
}

// Turns unfiltered rows into the channels and the width of sample that the graph asks for.
class PngConverter {
 public:
  PngConverter(const PngFile& png, int32_t channels, bool is_wide)
      : png_(png), channels_(channels), is_wide_(is_wide), largest_(png.depth == 16 ? 65535 : 255) {
    ByteReader key(png.transparency);
    for (int32_t& sample : transparent_) sample = static_cast<int32_t>(key.big_endian(2)) & ((1 << png.depth) - 1);
    // libpng mixes colours to grey in linear light, if the file has a gamma that is far enough from 1.
    has_gamma_ = channels < 3 && png.has_colour && (png.gamma < 95'000 || png.gamma > 105'000);
    for (int32_t level = 0; has_gamma_ && largest_ == 255 && level < 256; ++level) {
      to_linear_[level] = static_cast<uint8_t>(apply_gamma(level, true));
      from_linear_[level] = static_cast<uint8_t>(apply_gamma(level, false));
    }
  }

  // `first` counts the pixels of the image before this row's first.
  void convert_row(const uint8_t* row, const PngPass& pass, uint8_t* image, int64_t first) const {
    if (png_.depth == 8 && !png_.has_palette && !is_wide_ && pass.column_step == 1) {
      uint8_t* out = image + first * channels_;
      if (png_.samples() == channels_) return copy_bytes(out, row, pass.row_bytes);
      if (png_.samples() == 4 && channels_ == 3) {
        for (int64_t x = 0; x < pass.width; ++x) copy_bytes(out + 3 * x, row + 4 * x, 3);
        return;
      }
    }
    for (int64_t x = 0; x < pass.width; ++x) {
      int32_t pixel[4];
      read_pixel(row, x, pixel);
      if (channels_ < 3) {
        if (png_.has_colour) pixel[0] = to_grey(pixel);
        pixel[1] = pixel[3];
      }
      for (int32_t c = 0; c < channels_; ++c) {
        const int64_t at = (first + x * pass.column_step) * channels_ + c;
        const auto wide = static_cast<uint16_t>(largest_ == 255 ? pixel[c] * 257 : pixel[c]);
        is_wide_ ? write_unaligned(image + 2 * at, wide) : write_unaligned(image + at, static_cast<uint8_t>(wide >> 8));
      }
    }
  }

 private:
  int32_t sample(const uint8_t* row, int64_t index) const {
    if (png_.depth == 16) return row[2 * index] << 8 | row[2 * index + 1];
    const int64_t bit = index * png_.depth;
    return row[bit >> 3] >> (8 - png_.depth - (bit & 7)) & ((1 << png_.depth) - 1);
  }

  // Red, green, blue and alpha, up to `largest_`.
  void read_pixel(const uint8_t* row, int64_t x, int32_t* pixel) const {
    const int64_t at = x * png_.samples();
    // TensorFlow's added alpha is the largest value of the file's depth, even where that is under 8 bits.
    pixel[3] = png_.transparency.size > 0 ? largest_ : (1 << png_.depth) - 1;
    if (png_.has_palette) {
      const int64_t index = sample(row, at);
      for (int c = 0; c < 3; ++c)
        pixel[c] = 3 * index + 2 < png_.palette.size ? byte_at(png_.palette, 3 * index + c) : 0;
      if (index < png_.transparency.size) pixel[3] = byte_at(png_.transparency, index);
      return;
    }
    bool is_transparent = png_.transparency.size > 0;
    for (int c = 0; c < 3; ++c) {
      const int stored = png_.has_colour ? c : 0;
      pixel[c] = sample(row, at + stored);
      is_transparent &= pixel[c] == transparent_[stored];
      if (png_.depth < 8) pixel[c] *= 255 / ((1 << png_.depth) - 1);
    }
    if (is_transparent) pixel[3] = 0;
    if (png_.has_alpha) pixel[3] = sample(row, at + png_.samples() - 1);
  }

  int32_t apply_gamma(int32_t level, bool to_linear) const {
    const auto nearest = [](double x) { return __builtin_floor(x + 0.5); };
    const double decoding = nearest(1e10 / static_cast<double>(png_.gamma));
    const double exponent = (to_linear ? decoding : nearest(1e10 / decoding)) * 1e-5;
    // libpng's tables keep 11 bits of a 16-bit sample that will be cut to 8.
    const int dropped = largest_ == 65535 && !is_wide_ ? 5 : 0;
    const double fraction = static_cast<double>(level >> dropped) / (largest_ >> dropped);
    return static_cast<int32_t>(nearest(largest_ * __builtin_pow(fraction, exponent)));
  }

  int32_t to_grey(const int32_t* pixel) const {
    if (pixel[0] == pixel[1] && pixel[0] == pixel[2]) return pixel[0];
    constexpr uint32_t kWeights[] = {9797, 19234, 3737};
    uint32_t total = has_gamma_ || largest_ == 65535 ? 1 << 14 : 0;
    for (int c = 0; c < 3; ++c) {
      total += kWeights[c] * (!has_gamma_       ? pixel[c]
                              : largest_ == 255 ? to_linear_[pixel[c]]
                                                : apply_gamma(pixel[c], true));
    }
    const auto grey = static_cast<int32_t>(total >> 15);
    return !has_gamma_ ? grey : largest_ == 255 ? from_linear_[grey] : apply_gamma(grey, false);
  }

  const PngFile& png_;
  int32_t channels_;
  bool is_wide_;
  int32_t largest_;
  int32_t transparent_[3];
  bool has_gamma_;
  uint8_t to_linear_[256] = {}, from_linear_[256] = {};
};

// The result's samples may be u8 or u16.
inline Problem decode_png(Call& call, Text file, const ImageOptions& options) {
  PngFile png;
  if (const Problem problem = read_png_file(call, file, png)) return problem;
  const int passes = png.is_interlaced ? 7 : 1;
  int64_t size = 0, longest_row = 0;
  for (int number = 0; number < passes; ++number) {
    const PngPass pass = png_pass(png, number);
    size += pass.height * (1 + pass.row_bytes);
    if (pass.row_bytes > longest_row) longest_row = pass.row_bytes;
  }
  if (size > png.stream.size * kMaxDeflateRatio) return kCutShort;
  auto *rows = call.temporary<uint8_t>(size + Inflater::kSlack), *zeros = call.temporary<uint8_t>(longest_row);
  auto* codes = call.temporary<DeflateCode>(2);
  if (rows == nullptr || zeros == nullptr || codes == nullptr) return kNoMemory;
  if (const Problem problem = Inflater(png.stream, rows, size, codes).run()) return problem;
  fill_bytes(zeros, 0, longest_row);

  const int32_t stored = png.has_palette ? 3 + (png.transparency.size > 0) : png.samples();
  const int32_t channels = options.channels != 0 ? static_cast<int32_t>(options.channels) : stored;
  uint8_t* image = allocate_image(call, 1, png.height, png.width, channels);
  if (image == nullptr) return kNoMemory;
  const PngConverter converter(png, channels, call.results[0].type() == Type::U16);
  for (int number = 0; number < passes; ++number) {
    const PngPass pass = png_pass(png, number);
    const uint8_t* above = zeros;
    for (int64_t y = 0; y < pass.height; ++y, above = rows + 1, rows += 1 + pass.row_bytes) {
      if (!unfilter_png_row(rows[0], rows + 1, above, pass.row_bytes, divide_up(png.samples() * png.depth, 8))) {
        return "a row has an unknown filter";
      }
      converter.convert_row(rows + 1, pass, image, (pass.top + y * pass.row_step) * png.width + pass.left);
    }
  }
  return nullptr;
}

}  // namespace
}  // namespace ingot::rt

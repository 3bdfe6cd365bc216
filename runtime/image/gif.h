// GIF files. As in TensorFlow, the canvas is as large as the largest frame and starts black, and each frame is drawn
// over the one before, whatever disposal it asks for.
#pragma once

#include "runtime/image/image.h"

namespace ingot::rt {
namespace {

struct GifFrame {
  int32_t left, top, width, height;
  bool is_interlaced;
  // A palette index, or -1.
  int32_t transparent;
  Text palette;
  int32_t symbol_bits;
  // Sub-blocks, each after a byte that gives its length.
  Text blocks;
};

inline Text take_gif_blocks(ByteReader& in) {
  const Text from = in.rest();
  while (in.take(in.byte()).size > 0) continue;
  return {from.data, from.size - in.rest().size};
}

inline Text take_gif_palette(ByteReader& in, uint8_t flags) { return in.take(flags & 0x80 ? 6 << (flags & 7) : 0); }

inline Problem read_gif_frames(Text file, GrowingVector<GifFrame>& frames) {
  constexpr uint8_t kExtension = 0x21, kImage = 0x2c, kTrailer = 0x3b, kGraphicControl = 0xf9;
  ByteReader in(file);
  in.take(10);
  const uint8_t screen_flags = in.byte();
  in.take(2);
  const Text global_palette = take_gif_palette(in, screen_flags);
  int32_t transparent = -1;
  for (uint8_t kind = in.byte(); kind != kTrailer; kind = in.byte()) {
    if (in.is_cut_short()) return kCutShort;
    if (kind == kExtension) {
      const bool is_control = in.byte() == kGraphicControl;
      const Text blocks = take_gif_blocks(in);
      if (is_control && blocks.size > 4) transparent = byte_at(blocks, 1) & 1 ? byte_at(blocks, 4) : -1;
      continue;
    }
    if (kind != kImage) return "it has a block of an unknown kind";
    const auto number = [&] { return static_cast<int32_t>(in.little_endian(2)); };
    GifFrame frame{number(), number(), number(), number(), false, transparent, {}, 0, {}};
    const uint8_t flags = in.byte();
    frame.is_interlaced = (flags & 0x40) != 0;
    frame.palette = flags & 0x80 ? take_gif_palette(in, flags) : global_palette;
    frame.symbol_bits = in.byte();
    frame.blocks = take_gif_blocks(in);
    frames.add(frame);
    transparent = -1;
  }
  return frames.failed() ? kNoMemory : nullptr;
}

// Every LZW string has been output before, so a code is a place in the output.
struct LzwString {
  int32_t start, size;
};
constexpr int32_t kLzwCodes = 4096;

// Expands a frame to `count` palette indices.
inline Problem expand_lzw(const GifFrame& frame, LzwString* strings, uint8_t* out, int32_t count) {
  if (frame.symbol_bits < 1 || frame.symbol_bits > 8) return "a frame's code size is not valid";
  const int32_t clear = 1 << frame.symbol_bits, first_string = clear + 2;
  ByteReader in(frame.blocks);
  int32_t block_rest = 0, bit_count = 0, width = frame.symbol_bits + 1, next = first_string;
  uint32_t bits = 0;
  LzwString previous{};
  for (int32_t at = 0; at < count;) {
    for (; bit_count < width; bit_count += 8, --block_rest) {
      if (block_rest == 0) block_rest = in.byte();
      bits |= uint32_t{in.byte()} << bit_count;
    }
    const auto code = static_cast<int32_t>(bits & ((1u << width) - 1));
    bits >>= width;
    bit_count -= width;
    if (in.is_cut_short() || code == clear + 1) return "a frame ends before its last pixel";
    if (code == clear) {
      width = frame.symbol_bits + 1;
      next = first_string;
      previous = {};
      continue;
    }
    if (previous.size > 0 && next < kLzwCodes) strings[next++] = {previous.start, previous.size + 1};
    if (code >= next) return "a frame's compressed data is damaged";
    previous = {at, code < clear ? 1 : strings[code].size};
    for (int32_t i = 0; i < previous.size && at < count; ++i) {
      out[at++] = code < clear ? static_cast<uint8_t>(code) : out[strings[code].start + i];
    }
    if (next >= 1 << width && width < 12) ++width;
  }
  return nullptr;
}

inline Problem draw_gif_frame(const GifFrame& frame, const uint8_t* indices, uint8_t* canvas, int32_t height,
                              int32_t width) {
  constexpr uint8_t kFirstRows[] = {0, 4, 2, 1}, kRowSteps[] = {8, 8, 4, 2};
  for (int pass = 0; pass < (frame.is_interlaced ? 4 : 1); ++pass) {
    const int32_t step = frame.is_interlaced ? kRowSteps[pass] : 1;
    for (int32_t y = kFirstRows[pass]; y < frame.height; y += step, indices += frame.width) {
      for (int32_t x = 0; frame.top + y < height && x < frame.width && frame.left + x < width; ++x) {
        const int64_t index = indices[x], pixel = int64_t{frame.top + y} * width + frame.left + x;
        if (index == frame.transparent) continue;
        if (3 * index >= frame.palette.size) return "a pixel is outside its palette";
        copy_bytes(canvas + 3 * pixel, frame.palette.data + 3 * index, 3);
      }
    }
  }
  return nullptr;
}

inline Problem decode_gif(Call& call, Text file, const ImageOptions& options) {
  if (options.gif_frames == GifFrames::Refused) {
    return "a GIF file would have an axis for its frames; export with expand_animations=False";
  }
  if (options.channels != 0 && options.channels != 3) return "a GIF file can only be decoded to 3 channels";
  GrowingVector<GifFrame> frames(call);
  if (const Problem problem = read_gif_frames(file, frames)) return problem;
  if (options.gif_frames == GifFrames::OnlyOne && frames.size() > 1) return "it is an animated GIF file";
  int32_t height = 0, width = 0;
  for (int64_t i = 0; i < frames.size(); ++i) {
    const GifFrame& frame = frames.data()[i];
    if (frame.width == 0 || frame.height == 0) return "a frame has no pixels";
    if (int64_t{frame.height} * frame.width > frame.blocks.size * kLzwCodes) return kCutShort;
    if (frame.height > height) height = frame.height;
    if (frame.width > width) width = frame.width;
  }
  if (frames.size() == 0) return "it has no frames";
  const int64_t count = options.gif_frames == GifFrames::All ? frames.size() : 1;
  if (has_too_many_pixels(count, height, width)) return kTooManyPixels;

  const int64_t area = int64_t{height} * width;
  uint8_t* canvas = allocate_image(call, count, height, width, 3);
  auto* indices = call.temporary<uint8_t>(area);
  auto* strings = call.temporary<LzwString>(kLzwCodes);
  if (canvas == nullptr || indices == nullptr || strings == nullptr) return kNoMemory;
  for (int64_t i = 0; i < count; ++i, canvas += 3 * area) {
    const GifFrame& frame = frames.data()[i];
    i == 0 ? fill_bytes(canvas, 0, 3 * area) : copy_bytes(canvas, canvas - 3 * area, 3 * area);
    if (const Problem problem = expand_lzw(frame, strings, indices, frame.height * frame.width)) return problem;
    if (const Problem problem = draw_gif_frame(frame, indices, canvas, height, width)) return problem;
  }
  return nullptr;
}

}  // namespace
}  // namespace ingot::rt

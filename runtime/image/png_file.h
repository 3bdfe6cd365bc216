// The chunks of a PNG file.
#pragma once

#include "runtime/image/image.h"

namespace ingot::rt {
namespace {

// bytes[n][b] is the CRC of byte b followed by n zero bytes.
struct CrcTable {
  uint32_t bytes[4][256] = {};
  constexpr CrcTable() {
    for (uint32_t byte = 0; byte < 256; ++byte) {
      uint32_t crc = byte;
      for (auto& table : bytes) {
        for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
        table[byte] = crc;
      }
    }
  }
};

inline uint32_t crc32(Text text) {
  static constexpr CrcTable kTable;
  const auto& table = kTable.bytes;
  uint32_t crc = UINT32_MAX;
  int64_t at = 0;
  for (; at + 4 <= text.size; at += 4) {
    crc ^= read_unaligned<uint32_t>(text.data + at);
    crc = table[3][crc & 255] ^ table[2][crc >> 8 & 255] ^ table[1][crc >> 16 & 255] ^ table[0][crc >> 24];
  }
  for (; at < text.size; ++at) crc = crc >> 8 ^ table[0][(crc ^ byte_at(text, at)) & 255];
  return ~crc;
}

struct PngFile {
  static constexpr int64_t kGammaOfOne = 100'000, kGammaOfSrgb = 45'455;

  int32_t width = 0, height = 0;
  // The bits of one sample.
  int32_t depth = 0;
  bool has_palette = false, has_colour = false, has_alpha = false, is_interlaced = false;
  Text palette{};
  // An alpha for each palette entry, or else the one transparent colour.
  Text transparency{};
  int64_t gamma = kGammaOfOne;
  // The IDAT chunks, joined.
  Text stream{};

  int32_t samples() const { return (has_colour && !has_palette ? 3 : 1) + has_alpha; }
};

inline Problem read_png_header(Text chunk, PngFile& png) {
  ByteReader in(chunk);
  const uint32_t width = in.big_endian(4), height = in.big_endian(4), depth = in.byte(), kind = in.byte();
  const uint32_t methods = in.big_endian(3);
  // For each colour type, a bit for each depth that it may have.
  constexpr uint8_t kDepths[] = {31, 0, 24, 15, 24, 0, 24};
  if (chunk.size != 13 || kind > 6 || (depth & (depth - 1)) != 0 || (kDepths[kind] & depth) == 0 || methods > 1) {
    return "its header is not valid";
  }
  if (width == 0 || height == 0) return "it has no pixels";
  if (has_too_many_pixels(1, height, width)) return kTooManyPixels;
  png.width = static_cast<int32_t>(width);
  png.height = static_cast<int32_t>(height);
  png.depth = static_cast<int32_t>(depth);
  png.has_palette = (kind & 1) != 0;
  png.has_colour = (kind & 2) != 0;
  png.has_alpha = (kind & 4) != 0;
  png.is_interlaced = methods == 1;
  return nullptr;
}

// libpng knows the published sRGB profiles by their Adler-32, with which an iCCP chunk ends.
inline bool is_srgb_profile(Text chunk) {
  constexpr uint32_t kChecksums[] = {0x0a3fd9f6, 0x4909e5e1, 0xfd2144a1, 0x209c35d2,
                                     0xa054d762, 0xf784f3fb, 0x0398f3fc};
  ByteReader in(chunk);
  in.take(chunk.size - 4);
  const uint32_t checksum = in.big_endian(4);
  for (const uint32_t known : kChecksums) {
    if (known == checksum) return true;
  }
  return false;
}

// One that is not valid is ignored.
inline void read_optional_png_chunk(Text name, Text chunk, PngFile& png) {
  if (starts_with(name, "tRNS") && !png.has_alpha) {
    const bool fits = png.has_palette ? 3 * chunk.size <= png.palette.size : chunk.size == int64_t{2} * png.samples();
    if (fits) png.transparency = chunk;
  } else if (starts_with(name, "sRGB") || (starts_with(name, "iCCP") && is_srgb_profile(chunk))) {
    png.gamma = PngFile::kGammaOfSrgb;
  } else if (starts_with(name, "gAMA") && chunk.size == 4 && png.gamma == PngFile::kGammaOfOne) {
    const uint32_t gamma = ByteReader(chunk).big_endian(4);
    if (gamma >= 16 && gamma <= 625'000'000) png.gamma = gamma;
  }
}

inline Problem read_png_file(Call& call, Text file, PngFile& png) {
  char* stream = call.temporary<char>(file.size);
  if (stream == nullptr) return kNoMemory;
  png.stream = {stream, 0};
  ByteReader in(file);
  in.take(8);
  for (;;) {
    const Text named = in.take(int64_t{in.big_endian(4)} + 4);
    const uint32_t crc = in.big_endian(4);
    if (in.is_cut_short()) return kCutShort;
    const Text chunk = text_from(named, 4);
    const bool is_optional = (named.data[0] & 0x20) != 0, is_intact = crc32(named) == crc;
    if (!is_optional && !is_intact) return "a chunk's checksum is wrong";
    if (starts_with(named, "IHDR") != (png.width == 0)) return "its header is out of place";
    if (png.width == 0) {
      if (const Problem problem = read_png_header(chunk, png)) return problem;
    } else if (is_optional) {
      if (is_intact && png.stream.size == 0) read_optional_png_chunk(named, chunk, png);
    } else if (starts_with(named, "PLTE")) {
      png.palette = chunk;
    } else if (starts_with(named, "IDAT")) {
      copy_bytes(stream + png.stream.size, chunk.data, chunk.size);
      png.stream.size += chunk.size;
    } else if (starts_with(named, "IEND")) {
      return png.has_palette && png.palette.size < 3 ? "it has no palette" : nullptr;
    } else {
      return "it has a critical chunk of an unknown kind";
    }
  }
}

}  // namespace
}  // namespace ingot::rt

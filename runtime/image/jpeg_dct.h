// JPEG's inverse DCT in integers, with libjpeg-turbo's constants and rounding, so that the pixels are the same.
// Element 8 * v + u of a block has vertical frequency v and horizontal frequency u.
#pragma once

#include "runtime/image/image.h"
#include "runtime/image/lanes.h"

namespace ingot::rt {
namespace {

// Where each coefficient of the file's zigzag order is stored. Damaged data may run up to 15 past the end.
struct ZigzagOrder {
  uint8_t places[64 + 16] = {};
  constexpr ZigzagOrder() {
    int next = 0;
    for (int diagonal = 0; diagonal < 15; ++diagonal) {
      for (int i = 0; i <= diagonal; ++i) {
        const int u = diagonal % 2 == 0 ? i : diagonal - i, v = diagonal - u;
        if (u < 8 && v < 8) places[next++] = static_cast<uint8_t>(8 * v + u);
      }
    }
    while (next < 64 + 16) places[next++] = 63;
  }
};
constexpr ZigzagOrder kZigzag;

// The fast method (Arai, Agui and Nakajima) leaves a factor of sqrt(2) cos(k pi / 16) on each axis to the quantiser.
struct FastDctScales {
  uint16_t scales[64] = {};
  constexpr FastDctScales() {
    constexpr double kFactors[] = {1, 1.387039845, 1.306562965, 1.175875602, 1, 0.785694958, 0.541196100, 0.275899379};
    for (int i = 0; i < 64; ++i) scales[i] = static_cast<uint16_t>((32768 * kFactors[i / 8] * kFactors[i % 8] + 1) / 2);
  }
};

inline uint16_t scale_for_fast_dct(uint16_t step, int place) {
  static constexpr FastDctScales kScales;
  return static_cast<uint16_t>((uint32_t{step} * kScales.scales[place] + 2048) >> 12);
}

// One pass of the fast method down the columns of an 8 x 8 block. It wraps at 16 bits, as libjpeg-turbo's SIMD code
// does.
__attribute__((always_inline)) inline void fast_dct_columns(Lanes (&rows)[8]) {
  // x * factor / 256
  const auto times = [](Lanes x, int factor) { return multiply_high(x << 2, static_cast<int16_t>(factor * 64)); };
  const Lanes sum04 = rows[0] + rows[4], gap04 = rows[0] - rows[4], sum26 = rows[2] + rows[6];
  const Lanes turned26 = times(rows[2] - rows[6], 362) - sum26;
  const Lanes even0 = sum04 + sum26, even1 = gap04 + turned26, even2 = gap04 - turned26, even3 = sum04 - sum26;
  const Lanes sum17 = rows[1] + rows[7], gap17 = rows[1] - rows[7], sum53 = rows[5] + rows[3],
              gap53 = rows[5] - rows[3];
  const Lanes shared = times(gap53 + gap17, 473);
  const Lanes odd0 = sum17 + sum53, odd1 = times(gap53, -413) - gap53 + shared - odd0;
  const Lanes odd2 = times(sum17 - sum53, 362) - odd1, odd3 = shared - times(gap17, 277) - odd2;
  rows[0] = even0 + odd0;
  rows[1] = even1 + odd1;
  rows[2] = even2 + odd2;
  rows[3] = even3 + odd3;
  rows[4] = even3 - odd3;
  rows[5] = even2 - odd2;
  rows[6] = even1 - odd1;
  rows[7] = even0 - odd0;
}

inline void fast_inverse_dct(const int16_t* block, const uint16_t* steps, uint8_t* out, int64_t stride) {
  const auto row = [&](int64_t v) { return load_lanes(block + 8 * v) * load_lanes(steps + 8 * v); };
  Lanes rows[8] = {row(0), row(1), row(2), row(3), row(4), row(5), row(6), row(7)};
  fast_dct_columns(rows);
  transpose_rows(rows);
  fast_dct_columns(rows);
  transpose_rows(rows);
  for (int y = 0; y < 8; ++y) store_bytes(out + y * stride, saturate_bytes(shift_signed(rows[y], 5) + 128));
}

// The accurate method, and those that shrink a block to `size` x `size` pixels, are exact products with these rows,
// rounded once after each axis. The second half of the pixels mirrors the first, with the odd frequencies negated.
inline void accurate_inverse_dct(const int16_t* block, const uint16_t* steps, int size, uint8_t* out, int64_t stride) {
  static constexpr int32_t kRows[8][8] = {{8192, 0, 0, 0, 0, 0, 0, 0},                              // size 1
                                          {32768, 29692, 0, -10426, 0, 6967, 0, -5906},             // size 2, times 4
                                          {16384, 20995, 15137, 7373, 0, -4926, -6270, -4176},      // size 4, times 2
                                          {16384, 8697, -15137, -17799, 0, 11893, 6270, -1730},     //
                                          {8192, 11363, 10703, 9633, 8192, 6437, 4433, 2260},       // size 8
                                          {8192, 9633, 4433, -2259, -8192, -11362, -10704, -6436},  //
                                          {8192, 6437, -4433, -11362, -8192, 2261, 10704, 9633},    //
                                          {8192, 2260, -10703, -6436, 8192, 9633, -4433, -11363}};
  const int extra_bits = size == 2 ? 2 : size == 4 ? 1 : 0;
  // Unsigned, so that damaged data wraps.
  using Block = uint32_t[8][8];
  const auto transform_columns = [&](const Block& in, Block& transposed, int shift) {
    for (int y = 0; 2 * y < size; ++y) {
      const int32_t* row = kRows[size / 2 + y];
      for (int x = 0; x < 8; ++x) {
        uint32_t even = 1u << (shift - 1), odd = 0;
        for (int k = 0; k < 8; k += 2) {
          even += in[k][x] * static_cast<uint32_t>(row[k]);
          odd += in[k + 1][x] * static_cast<uint32_t>(row[k + 1]);
        }
        transposed[x][y] = static_cast<uint32_t>(static_cast<int32_t>(even + odd) >> shift);
        transposed[x][size - 1 - y] = static_cast<uint32_t>(static_cast<int32_t>(even - odd) >> shift);
      }
    }
  };
  Block a, b = {};
  for (int i = 0; i < 64; ++i) a[i / 8][i % 8] = static_cast<uint32_t>(block[i] * steps[i]);
  transform_columns(a, b, 11 + extra_bits);
  transform_columns(b, a, 18 + extra_bits);
  for (int y = 0; y < size; ++y) {
    for (int x = 0; x < size; ++x) out[y * stride + x] = saturate_byte(static_cast<int32_t>(a[y][x]) + 128);
  }
}

}  // namespace
}  // namespace ingot::rt

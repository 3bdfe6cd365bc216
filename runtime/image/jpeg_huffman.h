// JPEG's Huffman coding: from the bits of a scan to the coefficients of one block (ITU T.81, annexes F and G).
#pragma once

#include "runtime/image/jpeg_dct.h"

namespace ingot::rt {
namespace {

struct JpegCode {
  static constexpr int kTableBits = 9;
  bool is_defined;
  // length << 8 | symbol, or 0 for a longer code.
  uint16_t table[1 << kTableBits];
  // For each length: the first code that is longer, and what turns a code into its place among the symbols.
  int32_t ends[17], offsets[17];
  uint8_t symbols[256];

  // `counts` has the number of codes of each length from 1 to 16. False if there are too many.
  bool build(const uint8_t* counts) {
    fill_bytes(table, 0, sizeof table);
    for (int32_t length = 1, code = 0, place = 0; length <= 16; ++length, code <<= 1) {
      offsets[length] = place - code;
      ends[length] = code + counts[length - 1];
      if (ends[length] > 1 << length) return false;
      for (; code < ends[length]; ++code, ++place) {
        for (int32_t i = 0; length <= kTableBits && i < 1 << (kTableBits - length); ++i) {
          table[(code << (kTableBits - length)) + i] = static_cast<uint16_t>(length << 8 | symbols[place]);
        }
      }
    }
    return is_defined = true;
  }

  // Motion JPEG frames leave out their tables, and mean the examples of annex K. There, the symbols with codes of 16
  // bits are in rising order.
  void build_standard(bool is_ac, bool is_chroma) {
    static constexpr uint8_t kCounts[4][16] = {{0, 1, 5, 1, 1, 1, 1, 1, 1},
                                               {0, 3, 1, 1, 1, 1, 1, 1, 1, 1, 1},
                                               {0, 2, 1, 3, 3, 2, 4, 3, 5, 5, 4, 4, 0, 0, 1, 125},
                                               {0, 2, 1, 2, 4, 4, 3, 4, 7, 5, 4, 4, 0, 1, 2, 119}};
    static constexpr uint8_t kShortAc[2][43] = {
        {1,  2,   3,   0,   4, 17, 5,  18,  33,  49, 65, 6,   19,  81, 97, 7,  34,  113, 20,
         50, 129, 145, 161, 8, 35, 66, 177, 193, 21, 82, 209, 240, 36, 51, 98, 114, 130},
        {0,  1,   2,   3,   17,  4, 5,  33, 49, 6,   18, 65, 81,  7,   97, 113, 19, 34, 50,  129, 8,  20,
         66, 145, 161, 177, 193, 9, 35, 51, 82, 240, 21, 98, 114, 209, 10, 22,  36, 52, 225, 37,  241}};
    const uint8_t* counts = kCounts[2 * is_ac + is_chroma];
    int next = is_ac ? 162 - counts[15] : 0;
    copy_bytes(symbols, kShortAc[is_chroma], next);
    for (int symbol = 0, listed = next; symbol < 256; ++symbol) {
      bool is_left = !is_ac || (symbol % 16 >= 1 && symbol % 16 <= 10);
      for (int i = 0; i < listed; ++i) is_left &= symbols[i] != symbol;
      if (is_left) symbols[next++] = static_cast<uint8_t>(symbol);
    }
    build(counts);
  }
};

// The bits of a scan, up to the next marker. After that they are zeros.
class JpegBits {
 public:
  explicit JpegBits(Text bytes) : at_(bytes.data), end_(bytes.data + bytes.size) {}

  // The bytes that have not been fetched. The next marker is among them.
  Text rest() const { return {at_, end_ - at_}; }
  bool is_cut_short() const { return count_ < padding_; }
  bool is_damaged() const { return is_damaged_; }
  void set_damaged() { is_damaged_ = true; }

  // It leaves at least 16 bits ready.
  __attribute__((always_inline)) int32_t symbol(const JpegCode& code) {
    if (count_ < 32) refill();
    if (const int32_t entry = code.table[bits_ >> (64 - JpegCode::kTableBits)]) {
      drop(entry >> 8);
      return entry & 255;
    }
    for (int length = JpegCode::kTableBits + 1; length <= 16; ++length) {
      const auto bits = static_cast<int32_t>(bits_ >> (64 - length));
      if (bits >= code.ends[length]) continue;
      drop(length);
      return code.symbols[bits + code.offsets[length]];
    }
    is_damaged_ = true;
    return 0;
  }

  // The number of `size` bits that follows a symbol. Those that start with 0 are negative.
  __attribute__((always_inline)) int32_t signed_number(int size) {
    const int32_t is_negative = static_cast<int32_t>(bits_ >> 63) - 1;
    return take_ready(size) - (is_negative & ((1 << size) - 1));
  }

  int32_t take(int count) {
    if (count_ < count) refill();
    return take_ready(count);
  }

 private:
  void drop(int count) {
    bits_ <<= count;
    count_ -= count;
  }

  int32_t take_ready(int count) {
    const auto value = static_cast<int32_t>(bits_ >> 1 >> (63 - count));
    drop(count);
    return value;
  }

  // A byte 0xff in the data is followed by 0. Followed by anything else, it starts a marker.
  __attribute__((always_inline)) void refill() {
    if (end_ - at_ >= 4) {
      const auto word = read_unaligned<uint32_t>(at_);
      if (((~word - 0x01010101) & word & 0x80808080) == 0) {
        bits_ |= uint64_t{__builtin_bswap32(word)} << (32 - count_);
        count_ += 32;
        at_ += 4;
        return;
      }
    }
    for (; count_ < 32; count_ += 8) {
      const bool is_escape = at_ != end_ && *at_ == '\xff';
      if (at_ == end_ || (is_escape && (end_ - at_ < 2 || at_[1] != 0))) {
        padding_ += 8;
        continue;
      }
      bits_ |= uint64_t{static_cast<uint8_t>(*at_)} << (56 - count_);
      at_ += 1 + is_escape;
    }
  }

  const char *at_, *end_;
  // From the highest bit down.
  uint64_t bits_ = 0;
  int32_t count_ = 0, padding_ = 0;
  bool is_damaged_ = false;
};

// The part of each block that a scan holds: coefficients `first` to `last`, without their `low_bits` lowest bits.
// A refinement adds one bit to what earlier scans gave.
struct JpegBand {
  int32_t first, last, low_bits;
  bool is_refinement;
};

inline int16_t shift_coefficient(int32_t value, int32_t bits) {
  return static_cast<int16_t>(static_cast<uint32_t>(value) << bits);
}

// `previous` is the DC coefficient of the component's last block.
__attribute__((always_inline)) inline int16_t read_dc(JpegBits& in, const JpegCode& code, int16_t& previous) {
  const int32_t size = in.symbol(code);
  if (size > 15) in.set_damaged();
  return previous = static_cast<int16_t>(previous + in.signed_number(size & 15));
}

inline void read_sequential_block(JpegBits& shared, const JpegCode& dc, const JpegCode& ac, int16_t& previous,
                                  int16_t* block) {
  // A local copy stays in registers.
  JpegBits in = shared;
  block[0] = read_dc(in, dc, previous);
  for (int32_t k = 1; k < 64; ++k) {
    const int32_t symbol = in.symbol(ac), size = symbol & 15;
    if (size == 0 && symbol != 0xf0) break;
    k += symbol >> 4;
    if (size != 0) block[kZigzag.places[k]] = static_cast<int16_t>(in.signed_number(size));
  }
  shared = in;
}

// `empty_blocks` counts the blocks to come that have no new coefficient in this band.
inline void read_ac_band(JpegBits& in, const JpegCode& code, const JpegBand& band, int32_t& empty_blocks,
                         int16_t* block) {
  for (int32_t k = band.first; k <= band.last && empty_blocks == 0; ++k) {
    const int32_t symbol = in.symbol(code), zeros = symbol >> 4, size = symbol & 15;
    k += zeros;
    if (size != 0) {
      block[kZigzag.places[k]] = shift_coefficient(in.signed_number(size), band.low_bits);
    } else if (zeros != 15) {
      empty_blocks = (1 << zeros) + in.take(zeros);
    }
  }
  if (empty_blocks > 0) --empty_blocks;
}

inline void refine_ac_band(JpegBits& in, const JpegCode& code, const JpegBand& band, int32_t& empty_blocks,
                           int16_t* block) {
  const int32_t bit = 1 << band.low_bits;
  for (int32_t k = band.first; k <= band.last; ++k) {
    // A new coefficient comes after this many that stay zero. Each of the others on the way gets a bit.
    int32_t zeros = 64, added = 0;
    if (empty_blocks == 0) {
      const int32_t symbol = in.symbol(code), run = symbol >> 4;
      if ((symbol & 15) != 0) added = in.take(1) != 0 ? bit : -bit;
      if (added != 0 || run == 15) {
        zeros = run;
      } else {
        empty_blocks = (1 << run) + in.take(run);
      }
    }
    for (; k <= band.last; ++k) {
      int16_t& coefficient = block[kZigzag.places[k]];
      if (coefficient == 0 && --zeros < 0) break;
      if (coefficient != 0 && in.take(1) != 0 && (coefficient & bit) == 0) {
        coefficient = static_cast<int16_t>(coefficient + (coefficient > 0 ? bit : -bit));
      }
    }
    if (added != 0) block[kZigzag.places[k]] = static_cast<int16_t>(added);
  }
  if (empty_blocks > 0) --empty_blocks;
}

}  // namespace
}  // namespace ingot::rt

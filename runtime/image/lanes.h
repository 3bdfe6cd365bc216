// Vectors of eight 16-bit lanes, for the JPEG decoder. Their arithmetic wraps.
#pragma once

#include "runtime/text/text.h"

namespace ingot::rt {
namespace {

typedef uint16_t __attribute__((vector_size(16))) Lanes;
typedef int16_t __attribute__((vector_size(16))) SignedLanes;
typedef uint8_t __attribute__((vector_size(8))) ByteLanes;
constexpr int64_t kLaneCount = 8;

inline Lanes load_lanes(const void* from) { return read_unaligned<Lanes>(from); }
inline Lanes shift_signed(Lanes x, int bits) {
  return reinterpret_cast<Lanes>(reinterpret_cast<SignedLanes>(x) >> bits);
}

// Lanes from 8 on are those of `b`.
template <int... kLanes>
Lanes pick_lanes(Lanes a, Lanes b) {
#ifdef __clang__
  return __builtin_shufflevector(a, b, kLanes...);
#else
  return __builtin_shuffle(a, b, Lanes{kLanes...});
#endif
}

inline Lanes zip_low(Lanes a, Lanes b) { return pick_lanes<0, 8, 1, 9, 2, 10, 3, 11>(a, b); }
inline Lanes zip_high(Lanes a, Lanes b) { return pick_lanes<4, 12, 5, 13, 6, 14, 7, 15>(a, b); }

inline Lanes widen_bytes(const uint8_t* from) {
#if defined(__SSE2__) && !defined(__clang__)
  typedef char __attribute__((vector_size(16))) Chars;
  typedef uint64_t __attribute__((vector_size(16))) Words;
  return reinterpret_cast<Lanes>(
      __builtin_ia32_punpcklbw128(reinterpret_cast<Chars>(Words{read_unaligned<uint64_t>(from), 0}), Chars{}));
#else
  return __builtin_convertvector(read_unaligned<ByteLanes>(from), Lanes);
#endif
}

inline void store_bytes(uint8_t* to, Lanes x) { write_unaligned(to, __builtin_convertvector(x, ByteLanes)); }

// Of signed lanes, to [0, 255].
inline Lanes saturate_bytes(Lanes x) {
  const SignedLanes zero = {}, most = zero + 255, number = reinterpret_cast<SignedLanes>(x);
  const SignedLanes positive = number > zero ? number : zero;
  return reinterpret_cast<Lanes>(positive < most ? positive : most);
}

// Of signed lanes: x * factor / 65536, rounded down.
inline Lanes multiply_high(Lanes x, int16_t factor) {
#ifdef __SSE2__
  return reinterpret_cast<Lanes>(__builtin_ia32_pmulhw128(reinterpret_cast<SignedLanes>(x), SignedLanes{} + factor));
#else
  typedef int32_t __attribute__((vector_size(32))) WideLanes;
  return __builtin_convertvector(__builtin_convertvector(reinterpret_cast<SignedLanes>(x), WideLanes) * factor >> 16,
                                 Lanes);
#endif
}

// Three perfect shuffles of the rows transpose an 8 x 8 block.
__attribute__((always_inline)) inline void shuffle_rows(Lanes (&rows)[8]) {
  const Lanes a = rows[0], b = rows[1], c = rows[2], d = rows[3], e = rows[4], f = rows[5], g = rows[6], h = rows[7];
  rows[0] = zip_low(a, e);
  rows[1] = zip_high(a, e);
  rows[2] = zip_low(b, f);
  rows[3] = zip_high(b, f);
  rows[4] = zip_low(c, g);
  rows[5] = zip_high(c, g);
  rows[6] = zip_low(d, h);
  rows[7] = zip_high(d, h);
}

__attribute__((always_inline)) inline void transpose_rows(Lanes (&rows)[8]) {
  shuffle_rows(rows);
  shuffle_rows(rows);
  shuffle_rows(rows);
}

}  // namespace
}  // namespace ingot::rt

// What generated C++ needs for 8- and 16-bit integers: loads that widen, stores that narrow, fixed-point products and
// dot products. Like simd.inc, which it follows, it is included once for each CPU.

// Marks a kernel that needs every register. GCC would move its loads up, and then spill them.
#undef INGOT_IN_ORDER
#ifdef __clang__
#define INGOT_IN_ORDER
#else
#define INGOT_IN_ORDER __attribute__((optimize("no-schedule-insns", "wrapv", "fp-contract=off")))
#endif

template <typename V>
constexpr int kWordsOf = sizeof(V) / 4;

// ---- Loads that widen, and stores that narrow ----

template <typename V, typename T>
INGOT_INLINE void load_widened_into(V& value, const T* from) {
  value = convert<V>(load_bytes<Vector<T, kLanesOf<V>>>(from));
}

template <typename T, typename V>
INGOT_INLINE void store_narrowed(T* to, V value) {
  constexpr int kLanes = kLanesOf<V>;
#ifdef __ARM_FEATURE_MVE
  // GCC 12 moves its intrinsics for these past other stores to the same bytes.
  auto& bytes = *reinterpret_cast<char (*)[kLanes * sizeof(T)]>(to);
  if constexpr (sizeof(T) == 2) {
    __asm__("vstrh.32 %q1, [%2]" : "=m"(bytes) : "w"(value), "l"(to));
  } else if constexpr (kLanes == 8) {
    __asm__("vstrb.16 %q1, [%2]" : "=m"(bytes) : "w"(value), "l"(to));
  } else {
    __asm__("vstrb.32 %q1, [%2]" : "=m"(bytes) : "w"(value), "l"(to));
  }
#else
  // GCC narrows bytes well only in these forms.
  if constexpr (INGOT_X86_LEVEL >= 2 && sizeof(T) == 1 && sizeof(V) == 16 && kLanes == 4) {
    const auto bytes = bit_cast<Vector<int8_t, sizeof(V)>>(value);
    const auto firsts = pick_lanes<0, 4, 8, 12, 0, 4, 8, 12, 0, 4, 8, 12, 0, 4, 8, 12>(bytes, bytes);
    const int32_t word = bit_cast<i32x4>(firsts)[0];
    __builtin_memcpy(to, &word, sizeof word);
#if INGOT_X86_LEVEL >= 3
  } else if constexpr (sizeof(T) == 1 && sizeof(V) == 32 && kLanes == 8) {
    constexpr int32_t kFirsts = 0x0c080400;
    using Bytes = Vector<char, sizeof(V)>;
    const auto words = bit_cast<V>(__builtin_ia32_pshufb256(bit_cast<Bytes>(value), bit_cast<Bytes>(splat<V>(kFirsts))));
    const int64_t bytes = bit_cast<Vector<int64_t, sizeof(V) / 8>>(pick_lanes<0, 4, 0, 4, 0, 4, 0, 4>(words, words))[0];
    __builtin_memcpy(to, &bytes, sizeof bytes);
#endif
  } else {
    const auto narrow = convert<Vector<T, kLanes>>(convert<Vector<int16_t, kLanes>>(value));
    __builtin_memcpy(to, &narrow, sizeof narrow);
  }
#endif
}

#ifdef __ARM_FEATURE_MVE
INGOT_INLINE void load_widened_into(i32x4& value, const i8* from) { value = bit_cast<i32x4>(vldrbq_s32(from)); }
INGOT_INLINE void load_widened_into(i32x4& value, const u8* from) { value = bit_cast<i32x4>(vldrbq_u32(from)); }
INGOT_INLINE void load_widened_into(i32x4& value, const i16* from) { value = bit_cast<i32x4>(vldrhq_s32(from)); }
INGOT_INLINE void load_widened_into(i16x8& value, const i8* from) { value = bit_cast<i16x8>(vldrbq_s16(from)); }
INGOT_INLINE void load_widened_into(i16x8& value, const u8* from) { value = bit_cast<i16x8>(vldrbq_u16(from)); }
#elif defined(__ARM_NEON) && !defined(__clang__)
INGOT_INLINE void load_widened_into(i32x4& value, const i8* from) {
  value = vmovl_s16(vget_low_s16(vmovl_s8(vreinterpret_s8_s32(vdup_n_s32(load_bytes<int32_t>(from))))));
}
INGOT_INLINE void load_widened_into(i32x4& value, const u8* from) {
  value = bit_cast<i32x4>(vmovl_u16(vget_low_u16(vmovl_u8(vreinterpret_u8_u32(vdup_n_u32(load_bytes<uint32_t>(from)))))));
}
#endif

// GCC converts a vector of bytes one by one.
#if INGOT_X86_LEVEL >= 2 && !defined(__clang__)
template <int kBytes>
INGOT_INLINE Vector<char, (kBytes > 16 ? kBytes : 16)> load_low_bytes(const void* from) {
  using Bytes = Vector<char, (kBytes > 16 ? kBytes : 16)>;
  if constexpr (kBytes == 4) {
    return bit_cast<Bytes>(i32x4{load_bytes<int32_t>(from)});
  } else if constexpr (kBytes == 8) {
    return bit_cast<Bytes>(Vector<int64_t, 2>{load_bytes<int64_t>(from)});
  } else {
    return load_bytes<Bytes>(from);
  }
}

#define INGOT_X86_WIDENING(V, suffix, ...)                                                       \
  INGOT_INLINE void load_widened_into(V& value, const i8* from) {                                \
    value = bit_cast<V>(__builtin_ia32_pmovsx##suffix(load_low_bytes<kLanesOf<V>>(from), ##__VA_ARGS__)); \
  }                                                                                              \
  INGOT_INLINE void load_widened_into(V& value, const u8* from) {                                \
    value = bit_cast<V>(__builtin_ia32_pmovzx##suffix(load_low_bytes<kLanesOf<V>>(from), ##__VA_ARGS__)); \
  }
INGOT_X86_WIDENING(i32x4, bd128)
INGOT_X86_WIDENING(i16x8, bw128)
#if INGOT_X86_LEVEL >= 3
INGOT_X86_WIDENING(i32x8, bd256)
INGOT_X86_WIDENING(i16x16, bw256)
#endif
#if INGOT_X86_LEVEL >= 4
INGOT_X86_WIDENING(i32x16, bd512_mask, i32x16{}, -1)
INGOT_X86_WIDENING(i16x32, bw512_mask, i16x32{}, -1)
#endif
#undef INGOT_X86_WIDENING
#endif

template <typename V, typename T>
INGOT_INLINE V load_widened(const T* from) {
  V value;
  load_widened_into(value, from);
  return value;
}

// These touch only the first `count` elements. The other lanes load as zero.
template <typename V, typename T>
INGOT_INLINE V load_widened(const T* from, i64 count) {
#if INGOT_X86_LEVEL >= 4 && !defined(__clang__)
  // GCC keeps the loops of these two, where AVX-512 has masks.
  if constexpr (sizeof(T) == 1 && sizeof(V) == 64 && kLanesOf<V> == 16) {
    const auto bytes =
        __builtin_ia32_loaddquqi128_mask(reinterpret_cast<const char*>(from), Vector<char, 16>{}, (1 << count) - 1);
    return load_widened<V>(reinterpret_cast<const T*>(&bytes));
  }
#endif
  V value = {};
  for (int lane = 0; lane < count && lane < kLanesOf<V>; ++lane) value[lane] = from[lane];
  return value;
}

template <typename T, typename V>
INGOT_INLINE void store_narrowed(T* to, V value, i64 count) {
#if INGOT_X86_LEVEL >= 4 && !defined(__clang__)
  if constexpr (sizeof(T) == 1 && sizeof(V) == 64 && kLanesOf<V> == 16) {
    return __builtin_ia32_pmovdb512mem_mask(reinterpret_cast<Vector<char, 16>*>(to), bit_cast<i32x16>(value),
                                            (1 << count) - 1);
  }
#endif
  for (int lane = 0; lane < count && lane < kLanesOf<V>; ++lane) to[lane] = static_cast<T>(value[lane]);
}

// ---- (a * b + 2^30) >> 31 ----

// The low or the high half of each lane, sign-extended.
template <bool kHigh, typename V>
INGOT_INLINE V half_of(V v) {
  constexpr int kBits = 4 * sizeof(v[0]);
  return (kHigh ? v : v << kBits) >> kBits;
}

// The 64-bit products of the low words.
template <typename V>
INGOT_INLINE V multiply_low_words(V a, V b) {
#if INGOT_X86_LEVEL >= 2 && !defined(__clang__)
  using Words = Vector<int32_t, kWordsOf<V>>;
  if constexpr (sizeof(V) == 16) {
    return __builtin_ia32_pmuldq128(bit_cast<Words>(a), bit_cast<Words>(b));
  } else if constexpr (sizeof(V) == 32) {
    return __builtin_ia32_pmuldq256(bit_cast<Words>(a), bit_cast<Words>(b));
  } else {
    return __builtin_ia32_pmuldq512_mask(bit_cast<Words>(a), bit_cast<Words>(b), V{}, -1);
  }
#else
  return half_of<false>(a) * half_of<false>(b);
#endif
}

template <typename V>
INGOT_INLINE V mul_high(V a, V b) {
#if defined(__aarch64__)
  __asm__("sqrdmulh %0.4s, %1.4s, %2.4s" : "=w"(a) : "w"(a), "w"(b));
  return a;
#elif defined(__ARM_FEATURE_MVE) || defined(__ARM_NEON)
  __asm__("vqrdmulh.s32 %q0, %q1, %q2" : "=w"(a) : "w"(a), "w"(b));
  return a;
#else
  using Signed = Vector<long long, sizeof(V) / 8>;
  using Unsigned = Vector<uint64_t, sizeof(V) / 8>;
  const auto x = bit_cast<Unsigned>(a);
  const auto y = bit_cast<Unsigned>(b);
  const auto even = bit_cast<Unsigned>(multiply_low_words(bit_cast<Signed>(x), bit_cast<Signed>(y)) + (1 << 30));
  const auto odd = bit_cast<Unsigned>(multiply_low_words(bit_cast<Signed>(x >> 32), bit_cast<Signed>(y >> 32)) + (1 << 30));
  const V low = bit_cast<V>(even >> 31);
  const V high = bit_cast<V>(odd + odd);
  if constexpr (sizeof(V) == 16) {
    return pick_lanes<0, 5, 2, 7>(low, high);
  } else if constexpr (sizeof(V) == 32) {
    return pick_lanes<0, 9, 2, 11, 4, 13, 6, 15>(low, high);
  } else {
    return pick_lanes<0, 17, 2, 19, 4, 21, 6, 23, 8, 25, 10, 27, 12, 29, 14, 31>(low, high);
  }
#endif
}

// ---- Dot products. Their operands are 32-bit words, of two halves or four bytes ----

// The even or the odd bytes of each word as halves, each plus the half of `addends` in its place.
template <int kOdd, typename V>
INGOT_INLINE V widen_bytes(V words, V addends) {
  using Halves = Vector<int16_t, sizeof(V) / 2>;
  return bit_cast<V>(half_of<kOdd == 1>(bit_cast<Halves>(words)) + bit_cast<Halves>(addends));
}

template <typename V>
INGOT_INLINE V dot_halves(V total, V a, V b) {
  [[maybe_unused]] const auto x = bit_cast<Vector<short, sizeof(V) / 2>>(a);
  [[maybe_unused]] const auto y = bit_cast<Vector<short, sizeof(V) / 2>>(b);
#if INGOT_X86_LEVEL >= 1
  if constexpr (sizeof(V) == 16) {
    return total + __builtin_ia32_pmaddwd128(x, y);
  } else if constexpr (sizeof(V) == 32) {
    return total + __builtin_ia32_pmaddwd256(x, y);
  } else {
#ifdef __clang__
    return total + __builtin_ia32_pmaddwd512(x, y);
#else
    return total + __builtin_ia32_pmaddwd512_mask(x, y, V{}, -1);
#endif
  }
#elif defined(__wasm_simd128__)
  return total + __builtin_wasm_dot_s_i32x4_i16x8(x, y);
#elif defined(__aarch64__)
  using Halves = Vector<short, sizeof(V) / 4>;
  __asm__("smlal %0.4s, %1.4h, %2.4h" : "+w"(total) : "w"(convert<Halves>(a)), "w"(convert<Halves>(b)));
  __asm__("smlal %0.4s, %1.4h, %2.4h" : "+w"(total) : "w"(convert<Halves>(a >> 16)), "w"(convert<Halves>(b >> 16)));
  return total;
#else
  return total + half_of<false>(a) * half_of<false>(b) + half_of<true>(a) * half_of<true>(b);
#endif
}

#if INGOT_X86_LEVEL >= 3
// Only a CPU with VNNI gets a call of this.
template <typename V>
INGOT_INLINE V dot_unsigned_bytes(V total, V a, V b) {
#ifdef __clang__
  if constexpr (sizeof(V) == 32) return __builtin_ia32_vpdpbusd256(total, a, b);
  if constexpr (sizeof(V) == 64) return __builtin_ia32_vpdpbusd512(total, a, b);
#else
  if constexpr (sizeof(V) == 32) return __builtin_ia32_vpdpbusd_v8si(total, a, b);
  if constexpr (sizeof(V) == 64) return __builtin_ia32_vpdpbusd_v16si(total, a, b);
#endif
}
#endif

#ifdef __ARM_FEATURE_DOTPROD
INGOT_INLINE i32x4 dot_bytes(i32x4 total, i32x4 a, i32x4 b) {
  __asm__("sdot %0.4s, %1.16b, %2.16b" : "+w"(total) : "w"(a), "w"(b));
  return total;
}
#endif

#ifdef __ARM_FEATURE_MVE
// Hides a comparison's operand from GCC 12, which folds a comparison of constants to the wrong mask for Helium.
template <typename V>
INGOT_INLINE V opaque(V value) {
  __asm__("" : "+w"(value));
  return value;
}

// `mask ? a : b`, which GCC 12 gets wrong for Helium if the mask is a constant.
template <typename V>
INGOT_INLINE V blend(i32x4 mask, V a, V b) {
  return bit_cast<V>((bit_cast<i32x4>(a) & mask) | (bit_cast<i32x4>(b) & ~mask));
}

// With the intrinsics, GCC loads the operands as bytes, which can reach only a quarter as far from an address.
INGOT_INLINE i32 dot_halves(i32 total, i32x4 a, i32x4 b) {
  __asm__("vmladava.s16 %0, %q1, %q2" : "+Te"(total) : "w"(a), "w"(b));
  return total;
}
INGOT_INLINE i32 dot_bytes(i32 total, i32x4 a, i32x4 b) {
  __asm__("vmladava.s8 %0, %q1, %q2" : "+Te"(total) : "w"(a), "w"(b));
  return total;
}
#endif

#ifdef __ARM_FEATURE_SIMD32
// GCC does not fold the rotation into its builtins.
template <int kOdd>
INGOT_INLINE i32 widen_bytes(i32 word, i32 addends) {
  i32 halves;
  if (__builtin_constant_p(addends) && addends == 0) {
    __asm__("sxtb16 %0, %1, ror %2" : "=r"(halves) : "r"(word), "i"(8 * kOdd));
  } else {
    __asm__("sxtab16 %0, %1, %2, ror %3" : "=r"(halves) : "r"(addends), "r"(word), "i"(8 * kOdd));
  }
  return halves;
}
INGOT_INLINE i32 dot_halves(i32 total, i32 a, i32 b) { return __builtin_arm_smlad(a, b, total); }
#endif

// The operations of generated C++ that the language has no operator for, over GCC's vector extensions.
// Builtins stand in for <immintrin.h>, which takes longer to compile than most models.
//
// This is included once for each CPU of a library, in a namespace of its own, after runtime/numbers.h and with:
//   INGOT_TARGET     the attribute that enables the CPU's instructions
//   INGOT_X86_LEVEL  the N of x86-64-vN, or 0
// Each operation has a plain form that works lane by lane, and overloads for the CPUs that do better.

#define INGOT_INLINE [[maybe_unused]] static inline __attribute__((always_inline)) INGOT_TARGET

// ---- Making vectors ----

template <typename To, typename From>
INGOT_INLINE To bit_cast(From value) {
#if defined(__clang__) || __GNUC__ >= 11
  return __builtin_bit_cast(To, value);
#else
  To result;
  __builtin_memcpy(&result, &value, sizeof result);
  return result;
#endif
}

template <typename To, typename From>
INGOT_INLINE To convert(From value) { return __builtin_convertvector(value, To); }

// Subtracting zero changes no bits, so it leaves only the broadcast.
template <typename V, typename T>
INGOT_INLINE V splat(T value) { return static_cast<__typeof__(V{}[0])>(value) - V{}; }

// The lanes of `b` are numbered after those of `a`.
template <int... kLanes, typename V>
INGOT_INLINE V pick_lanes(V a, V b) {
#ifdef __clang__
  return __builtin_shufflevector(a, b, kLanes...);
#else
  using Numbers = decltype(a == b);
  return __builtin_shuffle(a, b, Numbers{kLanes...});
#endif
}

// Lane i of the result is lane (i xor k).
template <int k, typename V>
INGOT_INLINE V swap_lanes(V v) {
  if constexpr (kLanesOf<V> == 2) {
    return pick_lanes<k, 1 ^ k>(v, v);
  } else if constexpr (kLanesOf<V> == 4) {
    return pick_lanes<k, 1 ^ k, 2 ^ k, 3 ^ k>(v, v);
  } else if constexpr (kLanesOf<V> == 8) {
    return pick_lanes<k, 1 ^ k, 2 ^ k, 3 ^ k, 4 ^ k, 5 ^ k, 6 ^ k, 7 ^ k>(v, v);
  } else {
    return pick_lanes<k, 1 ^ k, 2 ^ k, 3 ^ k, 4 ^ k, 5 ^ k, 6 ^ k, 7 ^ k, 8 ^ k, 9 ^ k, 10 ^ k, 11 ^ k, 12 ^ k,
                      13 ^ k, 14 ^ k, 15 ^ k>(v, v);
  }
}

// ---- Loads and stores ----

template <typename V>
struct __attribute__((packed, may_alias, aligned(sizeof(V{}[0])))) Unaligned {
  V value;
};

#if defined(__ARM_FEATURE_MVE) && !defined(__clang__)
// Where unaligned accesses are off, GCC moves such a vector word by word. Yet Helium's loads and stores need only
// their elements to be aligned.
template <typename V>
struct __attribute__((may_alias)) WordAligned {
  V value;
};

template <typename V>
INGOT_INLINE V load(const void* from) {
  if constexpr (sizeof(V{}[0]) == 4) return static_cast<const WordAligned<V>*>(from)->value;
  return bit_cast<V>(vldrbq_u8(static_cast<const uint8_t*>(from)));
}

template <typename V>
INGOT_INLINE void store(void* to, V value) {
  if constexpr (sizeof(V{}[0]) == 4) {
    static_cast<WordAligned<V>*>(to)->value = value;
  } else {
    // As in store_narrowed, the intrinsic may be moved past an overlapping store.
    __asm__("vstrb.8 %q1, [%2]" : "=m"(*static_cast<char (*)[sizeof(V)]>(to)) : "w"(value), "r"(to));
  }
}
#else
template <typename V>
INGOT_INLINE V load(const void* from) { return static_cast<const Unaligned<V>*>(from)->value; }

template <typename V>
INGOT_INLINE void store(void* to, V value) { static_cast<Unaligned<V>*>(to)->value = value; }
#endif

template <typename V>
INGOT_INLINE void load_first(V& value, const void* from, int count) {
  Vector<uint32_t, kLanesOf<V>> words = {*static_cast<const u32*>(from)};
#pragma GCC unroll 16
  for (int i = 1; i < kLanesOf<V>; ++i) {
    if (i < count) words[i] = static_cast<const u32*>(from)[i];
  }
  value = bit_cast<V>(words);
}

template <typename V>
INGOT_INLINE void store_first(void* to, V value, int count) {
  const auto words = bit_cast<Vector<uint32_t, kLanesOf<V>>>(value);
#pragma GCC unroll 16
  for (int i = 0; i < kLanesOf<V>; ++i) {
    if (i == 0 || i < count) static_cast<u32*>(to)[i] = words[i];
  }
}

#if INGOT_X86_LEVEL >= 3
INGOT_INLINE void load_first(f32x4& value, const void* from, int count) {
  value = __builtin_ia32_maskloadps(static_cast<const f32x4*>(from), i32x4{0, 1, 2, 3} < count);
}
INGOT_INLINE void store_first(void* to, f32x4 value, int count) {
  __builtin_ia32_maskstoreps(static_cast<f32x4*>(to), i32x4{0, 1, 2, 3} < count, value);
}
INGOT_INLINE void load_first(f32x8& value, const void* from, int count) {
  value = __builtin_ia32_maskloadps256(static_cast<const f32x8*>(from), i32x8{0, 1, 2, 3, 4, 5, 6, 7} < count);
}
INGOT_INLINE void store_first(void* to, f32x8 value, int count) {
  __builtin_ia32_maskstoreps256(static_cast<f32x8*>(to), i32x8{0, 1, 2, 3, 4, 5, 6, 7} < count, value);
}
#endif
#if INGOT_X86_LEVEL >= 4
INGOT_INLINE void load_first(f32x16& value, const void* from, int count) {
  value = __builtin_ia32_loadups512_mask(static_cast<const float*>(from), f32x16{}, static_cast<u16>((1 << count) - 1));
}
INGOT_INLINE void store_first(void* to, f32x16 value, int count) {
  __builtin_ia32_storeups512_mask(static_cast<float*>(to), value, static_cast<u16>((1 << count) - 1));
}
#endif

// These touch only the first `count` elements, of which there is at least one. The other lanes load as zero.
template <typename V>
INGOT_INLINE V load(const void* from, i64 count) {
  Vector<float, sizeof(V) / 4> value;
  load_first(value, from, static_cast<int>(count * (sizeof(V{}[0]) / 4)));
  return bit_cast<V>(value);
}

template <typename V>
INGOT_INLINE void store(void* to, V value, i64 count) {
  store_first(to, bit_cast<Vector<float, sizeof(V) / 4>>(value), static_cast<int>(count * (sizeof(V{}[0]) / 4)));
}

// ---- Floats from int8 and float16 ----

template <typename V, typename T>
INGOT_INLINE V load_bytes(const T* from, size_t bytes = sizeof(V)) {
  V value = {};
  __builtin_memcpy(&value, from, bytes);
  return value;
}

template <typename V>
INGOT_INLINE void widen_into(V& value, const i8* from) {
  constexpr int kLanes = kLanesOf<V>;
  value = convert<V>(convert<Vector<int32_t, kLanes>>(load_bytes<Vector<int8_t, kLanes>>(from)));
}

INGOT_INLINE void widen_into(float& value, const i8* from) { value = *from; }

#if defined(__clang__) && (defined(__aarch64__) || (INGOT_X86_LEVEL >= 3 && INGOT_ELEMENTWISE))
template <typename V>
INGOT_INLINE void widen_into(V& value, const u16* from) {
  value = convert<V>(load_bytes<Vector<_Float16, kLanesOf<V>>>(from));
}

INGOT_INLINE void widen_into(float& value, const u16* from) { value = static_cast<float>(bit_cast<_Float16>(*from)); }
#else
template <typename V>
INGOT_INLINE void widen_into(V& value, const u16* from) {
  using Words = Vector<int32_t, kLanesOf<V>>;
  const Words half = convert<Words>(load_bytes<Vector<uint16_t, kLanesOf<V>>>(from));
  const Words magnitude = half & 0x7fff;
  const Words normal = (magnitude << 13) + (magnitude >= 0x7c00 ? splat<Words>(224 << 23) : splat<Words>(112 << 23));
  const Words subnormal = bit_cast<Words>(convert<V>(magnitude) * 0x1p-24f);
  value = bit_cast<V>((magnitude < 0x0400 ? subnormal : normal) | (half & 0x8000) << 16);
}

INGOT_INLINE void widen_into(float& value, const u16* from) {
#if INGOT_X86_LEVEL >= 3
  value = __builtin_ia32_vcvtph2ps(Vector<short, 8>{static_cast<short>(*from)})[0];
#elif defined(__aarch64__)
  value = bit_cast<__fp16>(*from);
#elif defined(__arm__) && (__ARM_FP & 2 || defined(__ARM_FEATURE_FMA))
  __asm__("vcvtb.f32.f16 %0, %1" : "=t"(value) : "t"(bit_cast<float>(uint32_t{*from})));
#else
  value = ingot::rt::f16_to_float(*from);
#endif
}

#if INGOT_X86_LEVEL >= 3
INGOT_INLINE void widen_into(f32x4& value, const u16* from) {
  value = __builtin_ia32_vcvtph2ps(bit_cast<Vector<short, 8>>(Vector<int64_t, 2>{load_bytes<int64_t>(from)}));
}
INGOT_INLINE void widen_into(f32x8& value, const u16* from) {
  value = __builtin_ia32_vcvtph2ps256(load_bytes<Vector<short, 8>>(from));
}
#endif
#if INGOT_X86_LEVEL >= 4
INGOT_INLINE void widen_into(f32x16& value, const u16* from) {
  value = __builtin_ia32_vcvtph2ps512_mask(load_bytes<Vector<short, 16>>(from), f32x16{}, -1, 4);
}
#endif
#ifdef __aarch64__
INGOT_INLINE void widen_into(f32x4& value, const u16* from) { value = vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(from))); }
#endif
#endif

// GCC converts a vector of bytes one by one.
#ifndef __clang__
#if INGOT_X86_LEVEL >= 1
INGOT_INLINE void widen_into(f32x4& value, const i8* from) {
  const auto bytes = bit_cast<Vector<char, 16>>(i32x4{load_bytes<int32_t>(from)});
#if INGOT_X86_LEVEL >= 2
  value = convert<f32x4>(__builtin_ia32_pmovsxbd128(bytes));
#else
  const auto pairs = bit_cast<Vector<short, 8>>(__builtin_ia32_punpcklbw128(bytes, bytes));
  value = convert<f32x4>(bit_cast<i32x4>(__builtin_ia32_punpcklwd128(pairs, pairs)) >> 24);
#endif
}
#endif
#if INGOT_X86_LEVEL >= 3
INGOT_INLINE void widen_into(f32x8& value, const i8* from) {
  const auto bytes = bit_cast<Vector<char, 16>>(Vector<int64_t, 2>{load_bytes<int64_t>(from)});
  value = convert<f32x8>(__builtin_ia32_pmovsxbd256(bytes));
}
#endif
#if INGOT_X86_LEVEL >= 4
INGOT_INLINE void widen_into(f32x16& value, const i8* from) {
  value = convert<f32x16>(__builtin_ia32_pmovsxbd512_mask(load_bytes<Vector<char, 16>>(from), i32x16{}, -1));
}
#endif
#ifdef __ARM_NEON
INGOT_INLINE void widen_into(f32x4& value, const i8* from) {
  const int8x8_t bytes = vreinterpret_s8_s32(vdup_n_s32(load_bytes<int32_t>(from)));
  value = vcvtq_f32_s32(vmovl_s16(vget_low_s16(vmovl_s8(bytes))));
}
#endif
#endif

template <typename V, typename T>
INGOT_INLINE V widen(const T* from) {
  V value;
  widen_into(value, from);
  return value;
}

// ---- Arithmetic ----

template <typename T>
INGOT_INLINE T min(T a, T b) { return a < b ? a : b; }
template <typename T>
INGOT_INLINE T max(T a, T b) { return a > b ? a : b; }

template <typename V>
INGOT_INLINE V abs(V v) { return bit_cast<V>(bit_cast<Vector<int32_t, kLanesOf<V>>>(v) & INT32_MAX); }
INGOT_INLINE float abs(float x) { return __builtin_fabsf(x); }
INGOT_INLINE double abs(double x) { return __builtin_fabs(x); }

#if INGOT_ELEMENTWISE
#define INGOT_EACH_LANE(builtin, ...) return __builtin_elementwise_##builtin(__VA_ARGS__)
#define INGOT_UNARY_LANES(name, builtin) INGOT_EACH_LANE(builtin, v)
#else
#define INGOT_UNARY_LANES(name, builtin)                   \
  for (int i = 0; i < kLanesOf<V>; ++i) v[i] = name(v[i]); \
  return v
#endif

#define INGOT_UNARY(name, builtin)                                      \
  INGOT_INLINE float name(float x) { return __builtin_##builtin##f(x); } \
  INGOT_INLINE double name(double x) { return __builtin_##builtin(x); }  \
  template <typename V>                                                  \
  INGOT_INLINE V name(V v) { INGOT_UNARY_LANES(name, builtin); }
INGOT_UNARY(floor, floor)
INGOT_UNARY(ceil, ceil)
INGOT_UNARY(round_even, rint)
INGOT_UNARY(sqrt, sqrt)

// Only CPUs with the instruction get a call of this.
INGOT_INLINE float fma(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
INGOT_INLINE double fma(double a, double b, double c) { return __builtin_fma(a, b, c); }
template <typename V>
INGOT_INLINE V fma(V a, V b, V c) {
#if INGOT_ELEMENTWISE
  INGOT_EACH_LANE(fma, a, b, c);
#else
  for (int i = 0; i < kLanesOf<V>; ++i) c[i] = fma(a[i], b[i], c[i]);
  return c;
#endif
}

// The three roundings of one vector type, from an instruction that takes the direction.
#define INGOT_X86_ROUNDINGS(V, instruction, ...)                            \
  INGOT_INLINE V round_even(V v) { return instruction(v, 8, ##__VA_ARGS__); } \
  INGOT_INLINE V floor(V v) { return instruction(v, 9, ##__VA_ARGS__); }      \
  INGOT_INLINE V ceil(V v) { return instruction(v, 10, ##__VA_ARGS__); }

#if INGOT_X86_LEVEL == 1
// Without a rounding instruction: adding 2^23 drops the fraction. Larger numbers have none.
INGOT_INLINE f32x4 with_sign_of(f32x4 v, f32x4 sign) {
  return bit_cast<f32x4>(bit_cast<i32x4>(v) | (bit_cast<i32x4>(sign) & INT32_MIN));
}
INGOT_INLINE f32x4 round_even(f32x4 v) { return abs(v) < 0x1p23f ? with_sign_of(abs(v) + 0x1p23f - 0x1p23f, v) : v; }
INGOT_INLINE f32x4 floor(f32x4 v) { return round_even(v) > v ? round_even(v) - 1.0f : round_even(v); }
INGOT_INLINE f32x4 ceil(f32x4 v) { return -floor(-v); }
#endif

#if !INGOT_ELEMENTWISE
#if INGOT_X86_LEVEL >= 1
INGOT_INLINE f32x4 min(f32x4 a, f32x4 b) { return __builtin_ia32_minps(a, b); }
INGOT_INLINE f32x4 max(f32x4 a, f32x4 b) { return __builtin_ia32_maxps(a, b); }
INGOT_INLINE f32x4 sqrt(f32x4 v) { return __builtin_ia32_sqrtps(v); }
#endif
#if INGOT_X86_LEVEL >= 2
INGOT_X86_ROUNDINGS(f32x4, __builtin_ia32_roundps)
#endif
#if INGOT_X86_LEVEL >= 3
INGOT_INLINE f32x4 fma(f32x4 a, f32x4 b, f32x4 c) { return __builtin_ia32_vfmaddps(a, b, c); }
INGOT_INLINE f32x8 fma(f32x8 a, f32x8 b, f32x8 c) { return __builtin_ia32_vfmaddps256(a, b, c); }
INGOT_INLINE f64x4 fma(f64x4 a, f64x4 b, f64x4 c) { return __builtin_ia32_vfmaddpd256(a, b, c); }
INGOT_INLINE f32x8 min(f32x8 a, f32x8 b) { return __builtin_ia32_minps256(a, b); }
INGOT_INLINE f32x8 max(f32x8 a, f32x8 b) { return __builtin_ia32_maxps256(a, b); }
INGOT_INLINE f32x8 sqrt(f32x8 v) { return __builtin_ia32_sqrtps256(v); }
INGOT_X86_ROUNDINGS(f32x8, __builtin_ia32_roundps256)
#endif
// The last arguments say: every lane, and the current rounding mode.
#if INGOT_X86_LEVEL >= 4
INGOT_INLINE f32x16 fma(f32x16 a, f32x16 b, f32x16 c) { return __builtin_ia32_vfmaddps512_mask(a, b, c, -1, 4); }
INGOT_INLINE f64x8 fma(f64x8 a, f64x8 b, f64x8 c) { return __builtin_ia32_vfmaddpd512_mask(a, b, c, -1, 4); }
INGOT_X86_ROUNDINGS(f32x16, __builtin_ia32_rndscaleps_mask, f32x16{}, -1, 4)
#endif
#if INGOT_X86_LEVEL >= 4 && !defined(__clang__)
INGOT_INLINE f32x16 min(f32x16 a, f32x16 b) { return __builtin_ia32_minps512_mask(a, b, f32x16{}, -1, 4); }
INGOT_INLINE f32x16 max(f32x16 a, f32x16 b) { return __builtin_ia32_maxps512_mask(a, b, f32x16{}, -1, 4); }
INGOT_INLINE f32x16 sqrt(f32x16 v) { return __builtin_ia32_sqrtps512_mask(v, f32x16{}, -1, 4); }
#endif
#if defined(__ARM_NEON) && defined(__ARM_FEATURE_FMA) && !defined(__clang__)
INGOT_INLINE f32x4 fma(f32x4 a, f32x4 b, f32x4 c) { return vfmaq_f32(c, a, b); }
#endif
#if defined(__aarch64__) && !defined(__clang__)
INGOT_INLINE f64x2 fma(f64x2 a, f64x2 b, f64x2 c) { return vfmaq_f64(c, a, b); }
INGOT_INLINE f32x4 round_even(f32x4 v) { return vrndnq_f32(v); }
INGOT_INLINE f32x4 floor(f32x4 v) { return vrndmq_f32(v); }
INGOT_INLINE f32x4 ceil(f32x4 v) { return vrndpq_f32(v); }
INGOT_INLINE f32x4 sqrt(f32x4 v) { return vsqrtq_f32(v); }
#endif
#endif

#undef INGOT_EACH_LANE
#undef INGOT_UNARY_LANES
#undef INGOT_UNARY
#undef INGOT_X86_ROUNDINGS

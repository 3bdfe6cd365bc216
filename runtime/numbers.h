// The types that generated C++ computes with. Scratch holds one type and then another, so all of them may alias.
#pragma once

#include <stddef.h>
#include <stdint.h>

namespace ingot::generated {

#define INGOT_SCALAR(name, type) typedef type __attribute__((may_alias)) name;
INGOT_SCALAR(i8, int8_t)
INGOT_SCALAR(i16, int16_t)
INGOT_SCALAR(i32, int32_t)
INGOT_SCALAR(i64, int64_t)
INGOT_SCALAR(u8, uint8_t)
INGOT_SCALAR(u16, uint16_t)
INGOT_SCALAR(u32, uint32_t)
INGOT_SCALAR(u64, uint64_t)
INGOT_SCALAR(f32, float)
INGOT_SCALAR(f64, double)
#undef INGOT_SCALAR

// A vector of conditions is an i32 vector whose lanes are 0 or -1.
#define INGOT_VECTORS(lanes)                                             \
  typedef float __attribute__((vector_size(4 * (lanes)))) f32x##lanes;   \
  typedef int32_t __attribute__((vector_size(4 * (lanes)))) i32x##lanes; \
  typedef uint32_t __attribute__((vector_size(4 * (lanes)))) u32x##lanes;
INGOT_VECTORS(2)
INGOT_VECTORS(4)
INGOT_VECTORS(8)
INGOT_VECTORS(16)
#undef INGOT_VECTORS
typedef double __attribute__((vector_size(16))) f64x2;
typedef double __attribute__((vector_size(32))) f64x4;
typedef double __attribute__((vector_size(64))) f64x8;

#define INGOT_NARROW_VECTORS(bytes, halves)                         \
  typedef int8_t __attribute__((vector_size(bytes))) i8x##bytes;    \
  typedef uint8_t __attribute__((vector_size(bytes))) u8x##bytes;   \
  typedef int16_t __attribute__((vector_size(bytes))) i16x##halves; \
  typedef uint16_t __attribute__((vector_size(bytes))) u16x##halves;
INGOT_NARROW_VECTORS(16, 8)
INGOT_NARROW_VECTORS(32, 16)
INGOT_NARROW_VECTORS(64, 32)
#undef INGOT_NARROW_VECTORS

template <typename T, int kLanes>
struct VectorOf {
  typedef T __attribute__((vector_size(sizeof(T) * kLanes))) Type;
};
template <typename T, int kLanes>
using Vector = typename VectorOf<T, kLanes>::Type;

template <typename V>
constexpr int kLanesOf = sizeof(V) / sizeof(V{}[0]);

}  // namespace ingot::generated

#if defined(__ARM_NEON) && !defined(__clang__)
#include <arm_neon.h>
#endif
#ifdef __ARM_FEATURE_MVE
#include <arm_mve.h>
#endif

// Clang's builtins work on any vector, and need no header.
#ifdef __clang__
#if __has_builtin(__builtin_elementwise_fma) && __has_builtin(__builtin_elementwise_sqrt)
#define INGOT_ELEMENTWISE 1
#endif
#endif
#ifndef INGOT_ELEMENTWISE
#define INGOT_ELEMENTWISE 0
#endif

#ifdef _WIN32
#define INGOT_HIDDEN
#else
#define INGOT_HIDDEN __attribute__((visibility("hidden")))
#endif

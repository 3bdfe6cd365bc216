// What the runtime asks of the processor itself: its instructions, and its floating-point mode.
#pragma once

#include <stdint.h>

namespace ingot::rt::core {
namespace {

// What a processor can do, or what code needs: the N of x86-64-vN, and bits for the extensions that no level has.
constexpr int32_t kLevelBits = 0xff;
constexpr int32_t kHasAvxVnni = 1 << 8;
constexpr int32_t kHasAvx512Vnni = 1 << 9;

inline bool can_run(int32_t abilities, int32_t needs) {
  return (needs & kLevelBits) <= (abilities & kLevelBits) && (needs & ~abilities & ~kLevelBits) == 0;
}

#if defined(__x86_64__)

struct CpuidResult {
  uint32_t eax, ebx, ecx, edx;
};

inline CpuidResult cpuid(uint32_t leaf, uint32_t subleaf = 0) {
  CpuidResult result;
  __asm__ volatile("cpuid"
                   : "=a"(result.eax), "=b"(result.ebx), "=c"(result.ecx), "=d"(result.edx)
                   : "a"(leaf), "c"(subleaf));
  return result;
}

template <int... kBits>
bool has_bits(uint32_t word) {
  constexpr uint32_t kMask = ((uint32_t{1} << kBits) | ...);
  return (word & kMask) == kMask;
}

// The N of x86-64-vN, as far as the operating system also saves the registers.
inline int32_t processor_level() {
  const uint32_t basic = cpuid(1).ecx;
  // SSE3, SSSE3, SSE4.1, SSE4.2, POPCNT
  if (!has_bits<0, 9, 19, 20, 23>(basic)) return 1;
  // FMA, MOVBE, OSXSAVE, AVX, F16C
  if (!has_bits<12, 22, 27, 28, 29>(basic) || cpuid(0).eax < 7) return 2;
  uint32_t saved = 0;
  __asm__ volatile("xgetbv" : "=a"(saved) : "c"(0) : "edx");
  const uint32_t extended = cpuid(7).ebx;
  // XMM and YMM; BMI1, AVX2, BMI2; LZCNT
  if (!has_bits<1, 2>(saved) || !has_bits<3, 5, 8>(extended) || !has_bits<5>(cpuid(0x80000001).ecx)) return 2;
#if defined(__APPLE__)
  // macOS saves the masks and ZMM too, but sets their bits only when a thread first uses them.
  saved |= 0xe0;
#endif
  // Masks and ZMM; AVX-512 F, DQ, CD, BW, VL
  return has_bits<5, 6, 7>(saved) && has_bits<16, 17, 28, 30, 31>(extended) ? 4 : 3;
}

inline int32_t processor_abilities() {
  const int32_t level = processor_level();
  if (level < 3) return level;
  const CpuidResult extended = cpuid(7);
  return level | (extended.eax >= 1 && has_bits<4>(cpuid(7, 1).eax) ? kHasAvxVnni : 0) |
         (level == 4 && has_bits<11>(extended.ecx) ? kHasAvx512Vnni : 0);
}

using FloatMode = uint32_t;
// Flush to zero, denormals are zero, and every exception masked.
constexpr FloatMode kCallMode = 0x9fc0;
// Writing the register is slow if that changes its sticky exception flags, so they are left as they are.
constexpr FloatMode kStatusBits = 0x3f;
inline FloatMode float_mode() {
  FloatMode mode;
  __asm__ volatile("stmxcsr %0" : "=m"(mode));
  return mode;
}
inline void set_float_mode(FloatMode mode) { __asm__ volatile("ldmxcsr %0" : : "m"(mode) : "memory"); }

#else

inline int32_t processor_abilities() { return 0; }

#if defined(__aarch64__)
using FloatMode = uint64_t;
constexpr FloatMode kCallMode = FloatMode{1} << 24;
constexpr FloatMode kStatusBits = 0;
inline FloatMode float_mode() {
  FloatMode mode;
  __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
inline void set_float_mode(FloatMode mode) { __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }
#elif defined(__arm__) && defined(__ARM_FP)
using FloatMode = uint32_t;
constexpr FloatMode kCallMode = FloatMode{1} << 24;
// With LTPSIZE, bits 16 to 18: on Armv8.1-M a low-overhead loop faults if that is cleared.
constexpr FloatMode kStatusBits = 0xf807009f;
inline FloatMode float_mode() {
  FloatMode mode;
  __asm__ volatile("vmrs %0, fpscr" : "=r"(mode));
  return mode;
}
inline void set_float_mode(FloatMode mode) { __asm__ volatile("vmsr fpscr, %0" : : "r"(mode) : "memory"); }
#else
// RISC-V and WebAssembly cannot flush.
using FloatMode = uint32_t;
constexpr FloatMode kCallMode = 0;
constexpr FloatMode kStatusBits = 0;
inline FloatMode float_mode() { return 0; }
inline void set_float_mode(FloatMode) {}
#endif

#endif

// For its lifetime, denormals are zero, rounding is to nearest, and nothing traps.
class CallMode {
 public:
  CallMode() : callers_(float_mode() & ~kStatusBits) { switch_to(kCallMode); }
  CallMode(const CallMode&) = delete;
  CallMode& operator=(const CallMode&) = delete;
  ~CallMode() { switch_to(callers_); }

 private:
  void switch_to(FloatMode mode) const {
    if (callers_ != kCallMode) set_float_mode(mode | (float_mode() & kStatusBits));
  }

  FloatMode callers_;
};

}  // namespace
}  // namespace ingot::rt::core

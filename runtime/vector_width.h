// Lets a kernel use the vectors of the instance's CPU, though the runtime is built for its architecture's baseline.
#pragma once

#include "runtime/call.h"

namespace ingot::rt {
namespace {

// Vectors of so many bytes, or scalars for 0. GCC makes scalar code of any that the function's CPU lacks, so all work
// on them goes through run().
template <int kVectorBytes>
struct Width {
  static constexpr int kBytes = kVectorBytes;

  template <typename Work>
  static void run(Work work) {
    work();
  }
};

#if defined(__x86_64__)
template <>
struct Width<32> {
  static constexpr int kBytes = 32;

  template <typename Work>
  __attribute__((target("avx2"), flatten)) static void run(Work work) {
    work();
  }
};
#endif

// Calls `kernel` with the widest Width that may be used.
template <typename Kernel>
auto with_widest([[maybe_unused]] const Call& call, Kernel kernel) {
#if defined(__x86_64__)
  if (call.has_avx2) return kernel(Width<32>{});
#endif
#if defined(__SSE2__) || defined(__ARM_NEON) || defined(__wasm_simd128__)
  return kernel(Width<16>{});
#else
  return kernel(Width<0>{});
#endif
}

}  // namespace
}  // namespace ingot::rt

// INGOT_KERNEL_ENTRY(NAME) defines ingot_kernel_NAME, through which generated code calls the kernel rt::NAME.
#pragma once

#include "runtime/call.h"
#include "runtime/instance.h"
#include "runtime/processor.h"

namespace ingot::rt::core {
namespace {

// `state` is an index, or -1.
inline int32_t enter_kernel(Kernel kernel, void* context, void* tensors, int64_t operand_count, int64_t result_count,
                            int64_t state, const void* origin) {
  Instance& self = instance_of(context);
#if defined(__x86_64__)
  const bool has_avx2 = (model().cpu_levels[self.cpu] & kLevelBits) >= 3;
#else
  const bool has_avx2 = false;
#endif
  return invoke(kernel, self.context, static_cast<Tensor*>(tensors), operand_count, result_count,
                state >= 0 ? states_of(self) + state : nullptr, static_cast<const char*>(origin), has_avx2);
}

}  // namespace
}  // namespace ingot::rt::core

#define INGOT_KERNEL_ENTRY(name)                                                                                      \
  INGOT_ENTRY __attribute__((noinline)) int32_t ingot_kernel_##name(                                                  \
      void* context, void* tensors, int64_t operand_count, int64_t result_count, int64_t state, const void* origin) { \
    return ingot::rt::core::enter_kernel(ingot::rt::name, context, tensors, operand_count, result_count, state,       \
                                         origin);                                                                     \
  }

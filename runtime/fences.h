// For a library compiled with --sanitize. To AddressSanitizer the scratch is one block, so it would miss a kernel that
// runs from one tensor into the next. Generated code therefore poisons the bytes around each tensor that it makes.
#pragma once

#include "runtime/instance.h"

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): AddressSanitizer's names
extern "C" void __asan_poison_memory_region(const volatile void* memory, size_t bytes);
extern "C" void __asan_unpoison_memory_region(const volatile void* memory, size_t bytes);
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace ingot::rt::core {
namespace {

// Poisons `before` bytes in front of a tensor, and kFenceBytes behind it.
INGOT_ENTRY void ingot_rt_fence(void* tensor, int64_t before, int64_t bytes) {
  auto* start = static_cast<uint8_t*>(tensor);
  __asan_poison_memory_region(start - before, static_cast<size_t>(before));
  __asan_unpoison_memory_region(start, static_cast<size_t>(bytes + kFenceBytes));
  __asan_poison_memory_region(start + bytes, kFenceBytes);
}

INGOT_ENTRY void ingot_rt_begin_fences(void* context) {
  instance_of(context).context.fence = [](void* memory, int64_t bytes) { ingot_rt_fence(memory, 0, bytes); };
}

INGOT_ENTRY void ingot_rt_end_fences(void* context) {
  const Instance& self = instance_of(context);
  __asan_unpoison_memory_region(self.scratch.data, self.scratch.capacity);
  for (const Chunk* chunk = self.chunks; chunk != nullptr; chunk = chunk->previous) {
    __asan_unpoison_memory_region(chunk, chunk->bytes);
  }
}

}  // namespace
}  // namespace ingot::rt::core

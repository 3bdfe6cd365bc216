// A binary heap in a plain array. The root is the element that comes first by `before`.
#pragma once

#include <stdint.h>

namespace ingot::rt {
namespace {

// Restores the heap after heap[position] has changed to one that comes later.
template <typename T, typename Before>
void sift_down(T* heap, int64_t size, int64_t position, Before before) {
  const T moving = heap[position];
  for (int64_t child = 2 * position + 1; child < size; child = 2 * position + 1) {
    if (child + 1 < size && before(heap[child + 1], heap[child])) ++child;
    if (!before(heap[child], moving)) break;
    heap[position] = heap[child];
    position = child;
  }
  heap[position] = moving;
}

template <typename T, typename Before>
void build_heap(T* heap, int64_t size, Before before) {
  for (int64_t position = size / 2 - 1; position >= 0; --position) sift_down(heap, size, position, before);
}

// Sorts a heap so that its root ends up last.
template <typename T, typename Before>
void unwind_heap(T* heap, int64_t size, Before before) {
  while (--size > 0) {
    const T root = heap[0];
    heap[0] = heap[size];
    heap[size] = root;
    sift_down(heap, size, 0, before);
  }
}

}  // namespace
}  // namespace ingot::rt

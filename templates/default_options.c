/* Linked into each shared library, for languages that cannot call the inline helpers of ingot.h. */
#include "ingot.h"

const ingot_options* DEFAULT_OPTIONS(void) {
  static const ingot_options options = {.size = sizeof(ingot_options),
                                        .allocator = {ingot_heap_allocate, ingot_heap_release, NULL}};
  return &options;
}

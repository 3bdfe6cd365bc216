/* Makes each call of undo_test.cpp's model fail in every way that a caller can mend, before it succeeds. The state must
 * stay as it was, and then match that of an instance whose calls never failed. */
#include <string.h>

#include "check.h"
#include "model.h"

enum { kMostSnapshot = 1 << 18 };
static char before[kMostSnapshot], after[kMostSnapshot];
static long allocations_left = -1, blocks;

static void* allocate(void* user, size_t bytes, size_t alignment) {
  if (allocations_left == 0) return NULL;
  allocations_left -= allocations_left > 0;
  ++blocks;
  return memset(ingot_heap_allocate(user, bytes, alignment), 0xab, bytes);
}

static void release(void* user, void* memory, size_t bytes) {
  --blocks;
  ingot_heap_release(user, memory, bytes);
}

static ingot_status call(ingot_instance* instance, int32_t entry, int64_t n, size_t buffer_bytes) {
  static int64_t buffer[1];
  ingot_input input = {NULL, {0}};
  ingot_output outputs[2];
  memset(outputs, 0, sizeof outputs);
  input.data = &n;
  outputs[0].buffer = buffer_bytes > 0 ? buffer : NULL;
  outputs[0].buffer_bytes = buffer_bytes;
  return model_descriptor()->run(instance, entry, &input, outputs);
}

static size_t save(ingot_instance* instance, char* snapshot) {
  CHECK(model_descriptor()->save(instance, snapshot, kMostSnapshot) == INGOT_OK);
  return model_descriptor()->snapshot_bytes(instance);
}

static int has_state(ingot_instance* instance, size_t bytes) {
  return save(instance, after) == bytes && memcmp(before, after, bytes) == 0;
}

int main(void) {
  static const int64_t kSizes[] = {2, 3, 40, 5, 2000};
  const ingot_model* model = model_descriptor();
  ingot_options options = INGOT_OPTIONS_INIT;
  int32_t entry;
  options.allocator.allocate = allocate;
  options.allocator.release = release;
  for (entry = 0; entry < model->entry_count; ++entry) {
    ingot_instance *troubled, *calm;
    long failures = 0, allowed;
    size_t step;
    CHECK(model->create(&options, &troubled) == INGOT_OK && model->create(&options, &calm) == INGOT_OK);
    for (step = 0; step < sizeof kSizes / sizeof *kSizes; ++step) {
      const size_t bytes = save(troubled, before);
      CHECK(call(troubled, entry, kSizes[step], 8) == INGOT_BUFFER_TOO_SMALL && has_state(troubled, bytes));
      for (allowed = 0;; ++allowed, ++failures) {
        ingot_status status;
        allocations_left = allowed;
        status = call(troubled, entry, kSizes[step], 0);
        allocations_left = -1;
        if (status == INGOT_OK) break;
        CHECK(status == INGOT_OUT_OF_MEMORY && has_state(troubled, bytes));
      }
      CHECK(!has_state(troubled, bytes));
      CHECK(call(calm, entry, kSizes[step], 0) == INGOT_OK && has_state(troubled, save(calm, before)));
    }
    CHECK(failures > 0);
    model->destroy(troubled);
    model->destroy(calm);
    CHECK(blocks == 0);
  }
  puts("passed");
  return 0;
}

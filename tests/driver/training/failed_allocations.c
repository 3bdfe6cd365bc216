/* Fails each allocation of create and of each call in turn, and tries again. A failed call must leave the state as it
 * was, and the next must give the bits of an instance that never failed. */
#include <string.h>

#include "calls.h"

enum { kMostSnapshot = 1 << 20 };
static char before[kMostSnapshot], after[kMostSnapshot];
static long allocations_left = -1, blocks;
static Call call, calm_call;

static void* allocate(void* user, size_t bytes, size_t alignment) {
  if (allocations_left == 0) return NULL;
  allocations_left -= allocations_left > 0;
  ++blocks;
  return memset(ingot_heap_allocate(user, bytes, alignment), (int)next_number(), bytes);
}

static void release(void* user, void* memory, size_t bytes) {
  --blocks;
  ingot_heap_release(user, memory, bytes);
}

static size_t save(ingot_instance* instance, char* snapshot) {
  CHECK(model_descriptor()->save(instance, snapshot, kMostSnapshot) == INGOT_OK);
  return model_descriptor()->snapshot_bytes(instance);
}

static int has_state(ingot_instance* instance, size_t bytes) {
  return save(instance, after) == bytes && memcmp(before, after, bytes) == 0;
}

static void check_outputs(void) {
  const ingot_entry* entry = &model_descriptor()->entries[0];
  for (int32_t n = 0; n < entry->output_count; ++n) {
    size_t bytes = ingot_type_bytes(entry->outputs[n].type);
    for (int32_t axis = 0; axis < entry->outputs[n].rank; ++axis) {
      CHECK(call.outputs[n].shape[axis] == calm_call.outputs[n].shape[axis]);
      bytes *= (size_t)call.outputs[n].shape[axis];
    }
    CHECK(memcmp(call.outputs[n].data, calm_call.outputs[n].data, bytes) == 0);
  }
}

/* Fails the allocation after `allowed` others, counted over create and all calls. Returns whether there was one. */
static int run_with_failure(const ingot_options* options, long allowed) {
  static const int64_t kSizes[] = {1, 3, 2, 9, 40, 5, 64};
  const ingot_model* model = model_descriptor();
  ingot_instance *troubled, *calm;
  CHECK(model->create(options, &calm) == INGOT_OK);
  allocations_left = allowed;
  ingot_status status = model->create(options, &troubled);
  int has_failed = status != INGOT_OK;
  allowed = allocations_left;
  allocations_left = -1;
  if (has_failed) CHECK(status == INGOT_OUT_OF_MEMORY && model->create(options, &troubled) == INGOT_OK);
  for (size_t step = 0; step < sizeof kSizes / sizeof *kSizes; ++step) {
    draw_inputs(&call, kSizes[step]);
    const size_t bytes = save(troubled, before);
    allocations_left = has_failed ? -1 : allowed;
    status = model->run(troubled, 0, call.inputs, call.outputs);
    allowed = allocations_left;
    allocations_left = -1;
    if (status != INGOT_OK) {
      CHECK(status == INGOT_OUT_OF_MEMORY && !has_failed && has_state(troubled, bytes));
      CHECK(model->run(troubled, 0, call.inputs, call.outputs) == INGOT_OK);
      has_failed = 1;
    }
    CHECK(!has_state(troubled, bytes));
    CHECK(model->run(calm, 0, call.inputs, calm_call.outputs) == INGOT_OK && has_state(troubled, save(calm, before)));
    check_outputs();
  }
  model->destroy(troubled);
  model->destroy(calm);
  CHECK(blocks == 0);
  return has_failed;
}

int main(void) {
  ingot_options options = INGOT_OPTIONS_INIT;
  options.allocator.allocate = allocate;
  options.allocator.release = release;
  long failures = 0;
  while (run_with_failure(&options, failures)) ++failures;
  printf("%ld\n", failures);
  return 0;
}

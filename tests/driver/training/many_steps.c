/* A million steps of every size up to the bounds, in buffers of exactly the stated sizes. */
#include <math.h>
#include <string.h>

#include "calls.h"

static _Alignas(MODEL_ALIGNMENT) char state[MODEL_STATE_BYTES], scratch[MODEL_SCRATCH_BYTES];
static Call call;

static void* allocate(void* user, size_t bytes, size_t alignment) {
  CHECK(!"the step allocates");
  return NULL;
}

int main(void) {
  const ingot_model* model = model_descriptor();
  ingot_options options = INGOT_OPTIONS_INIT;
  options.allocator.allocate = allocate;
  options.state = state;
  options.state_bytes = sizeof state;
  options.scratch = scratch;
  options.scratch_bytes = sizeof scratch;
  ingot_instance* instance;
  CHECK(model->is_bounded && model->create(&options, &instance) == INGOT_OK);
  float before[6], after[6];
  CHECK(model->read_variable(instance, "table", before, sizeof before) == INGOT_OK);
  for (int step = 0; step < 1000000; ++step) {
    draw_inputs(&call, 0);
    CHECK(model->run(instance, 0, call.inputs, call.outputs) == INGOT_OK);
    CHECK(isfinite(*(const float*)call.outputs[0].data));
  }
  CHECK(model->read_variable(instance, "table", after, sizeof after) == INGOT_OK);
  CHECK(memcmp(before, after, sizeof before) != 0);
  puts("passed");
  return 0;
}

/* The model of user_builds_test.cpp against IEEE arithmetic. This file is built without fast maths. */
#include <math.h>

#include "check.h"
#include "model.h"

int main(void) {
  enum { kCount = 21 };
  const float big = 0x1p23f;
  const ingot_options options = ingot_heap_options();
  float x[kCount];
  for (int i = 0; i < kCount; ++i) x[i] = i % 4 == 1 ? NAN : (float)i + 0.3f;
  const model_inputs in = {{x, {kCount}}, {&big, {0}}};
  model_outputs out = MODEL_OUTPUTS_INIT;
  model_instance* model;
  CHECK(model_create(&options, &model) == INGOT_OK && model_run(model, &in, &out) == INGOT_OK);
  for (int i = 0; i < kCount; ++i) {
    const float offset = (float)(i % 2 * 4);
    CHECK(out.cleaned.data[i] == (isnan(x[i]) ? 0 : x[i]) + offset);
    CHECK(isnan(x[i]) || out.rounded.data[i] == (float)i + offset);
    CHECK(isnan(x[i]) || out.divided.data[i] == x[i] / 10 + offset);
  }
  puts("passed");
  return 0;
}

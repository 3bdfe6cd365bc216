/* The scales and zero points of readable_source_test.cpp's model. */
#include "check.h"
#include "model.h"

int main(void) {
  const ingot_entry_quantization* ports = model_descriptor()->quantization;
  CHECK(model_descriptor()->size == sizeof(ingot_model));
  CHECK(MODEL_INPUT_X_SCALE == 0.1f && 1 - MODEL_INPUT_X_ZERO_POINT == 129);
  CHECK(MODEL_OUTPUT_Y_SCALE == 2 && MODEL_OUTPUT_Y_ZERO_POINT == 3);
  CHECK(ports->inputs[0].scale == 0 && ports->inputs[1].scale == 0.1f && ports->inputs[1].zero_point == -128);
  CHECK(ports->outputs[0].scale == 2 && ports->outputs[0].zero_point == 3);
  puts("passed");
  return 0;
}

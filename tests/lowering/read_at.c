/* Runs the model of fences_test.cpp on its four arguments, and then takes its scratch back. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model.h"

static _Alignas(64) char scratch[4096];

int main(int argc, char** argv) {
  const ingot_model* model = model_descriptor();
  ingot_options options = ingot_heap_options();
  ingot_instance* instance = NULL;
  int64_t positions[4] = {0};
  const ingot_input input = {.data = positions, .shape = {4}};
  ingot_output output = {0};
  for (int i = 1; i < argc && i <= 4; ++i) positions[i - 1] = atoll(argv[i]);
  options.scratch = scratch;
  options.scratch_bytes = sizeof scratch;
  if (model->create(&options, &instance) != INGOT_OK || model->run(instance, 0, &input, &output) != INGOT_OK) return 2;
  printf("%g\n", *(const float*)output.data);
  memset(scratch, 0, sizeof scratch);
  model->destroy(instance);
  return 0;
}

/* Prints the one output of a model without inputs, a number a line. */
#include <stdio.h>

#include "model.h"

int main(void) {
  const ingot_options options = ingot_heap_options();
  model_instance* model;
  model_outputs outputs = MODEL_OUTPUTS_INIT;
  int64_t i;
  const ingot_status status = model_create(&options, &model);
  if (status != INGOT_OK) return puts(ingot_status_text(status)) < 0;
  if (model_descriptor()->size != sizeof(ingot_model) || model_run(model, NULL, &outputs) != INGOT_OK) return 1;
  for (i = 0; i < outputs.words.shape[0]; ++i) printf("%lu\n", (unsigned long)outputs.words.data[i]);
  model_destroy(model);
  return 0;
}

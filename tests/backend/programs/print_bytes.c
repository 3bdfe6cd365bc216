/* Runs a model on the bytes in input.inc, and prints each output's bytes in hexadecimal, on a line of its own. */
#include <stdio.h>

#include "model.h"

static const signed char x[] = {
#include "input.inc"
};

int main(void) {
  const ingot_options options = ingot_heap_options();
  const ingot_model* model = model_descriptor();
  const ingot_input input = {x, {sizeof x}};
  static ingot_output outputs[100];
  ingot_instance* instance;
  int32_t n;
  size_t i;
  if (model->create(&options, &instance) != INGOT_OK || model->run(instance, 0, &input, outputs) != INGOT_OK) return 1;
  for (n = 0; n < model->entries[0].output_count; ++n) {
    const ingot_port* port = &model->entries[0].outputs[n];
    size_t bytes = ingot_type_bytes(port->type);
    for (i = 0; i < (size_t)port->rank; ++i) bytes *= (size_t)outputs[n].shape[i];
    for (i = 0; i < bytes; ++i) printf("%02x", ((const unsigned char*)outputs[n].data)[i]);
    putchar('\n');
  }
  model->destroy(instance);
  return 0;
}

/* Lists the variables of the classifier fixture, changes one by key, and saves a snapshot as a device would. */
#include <stdio.h>

#include "model.h"

int main(int argc, char** argv) {
  const ingot_options options = ingot_heap_options();
  const ingot_model* descriptor = model_descriptor();
  model_instance* model;
  if (argc != 2 || model_create(&options, &model) != INGOT_OK) return 1;
  for (size_t n = 0; n < descriptor->variable_count; ++n) {
    const ingot_port* variable = &descriptor->variables[n];
    printf("%s", variable->name);
    for (int axis = 0; axis < variable->rank; ++axis) printf(" %d", (int)variable->axes[axis].fixed);
    printf(";");
  }

  float scale[4] = {1, 2, 3, 4}, read[4] = {0};
  if (model_write_variable(model, "scale", scale, sizeof scale) != INGOT_OK) return 2;
  if (descriptor->read_variable((ingot_instance*)model, "scale", read, sizeof read) != INGOT_OK || read[3] != 4)
    return 3;
  if (model_write_variable(model, "scale", read, 4) != INGOT_INVALID_ARGUMENT) return 4;
  puts(model_message(model));
  if (model_read_variable(model, "frozen", read, 8) != INGOT_INVALID_ARGUMENT) return 5;
  puts(model_message(model));

  static char snapshot[4096];
  FILE* file = fopen(argv[1], "wb");
  if (model_save(model, snapshot, sizeof snapshot) != INGOT_OK || file == NULL) return 6;
  fwrite(snapshot, 1, sizeof snapshot, file);
  model_destroy(model);
  return fclose(file);
}

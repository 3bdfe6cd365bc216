/* "save FILE" makes a first call and saves the state, and "restore FILE" takes it from the file. Both print a second
 * call. */
#include <stdio.h>
#include <string.h>

#include "model.h"

/* A key is hashed differently at each of these lengths. */
static const ingot_string kWords[] = {
    {"", 0}, {"ab", 2}, {"abcde", 5}, {"abcdefgh", 8}, {"a word of several blocks", 24}, {"new", 3}};

static ingot_status call(model_instance* model, int64_t word_count, model_outputs* out) {
  model_inputs in = MODEL_INPUTS_INIT;
  in.words.data = kWords;
  in.words.shape[0] = word_count;
  return model_run(model, &in, out);
}

static ingot_status save_or_restore(model_instance* model, const char* action, const char* path) {
  static char bytes[4096];
  model_outputs out = MODEL_OUTPUTS_INIT;
  const int saves = strcmp(action, "save") == 0;
  FILE* file = fopen(path, saves ? "wb" : "rb");
  ingot_status status;
  if (file == NULL) return INGOT_INVALID_ARGUMENT;
  status = saves ? call(model, 5, &out) : model_restore(model, bytes, fread(bytes, 1, sizeof bytes, file));
  if (saves && status == INGOT_OK) status = model_save(model, bytes, sizeof bytes);
  if (saves && status == INGOT_OK) fwrite(bytes, 1, model_snapshot_bytes(model), file);
  fclose(file);
  return status;
}

int main(int argc, char** argv) {
  const ingot_options options = ingot_heap_options();
  model_outputs out = MODEL_OUTPUTS_INIT;
  model_instance* model;
  ingot_status status;
  if (argc != 3 || model_create(&options, &model) != INGOT_OK) return 1;
  status = save_or_restore(model, argv[1], argv[2]);
  if (status == INGOT_OK) status = call(model, 6, &out);
  if (status == INGOT_OK) {
    for (int i = 0; i < 6; ++i) printf("%s%d %d", i ? " " : "", out.counts.data[i], out.dense_counts.data[i]);
    printf("; %s; %g; %g\n", out.previous.data[out.previous.shape[0] - 1].data, *out.calls.data, *out.draw.data);
  } else {
    printf("%s: %s\n", ingot_status_text(status), model_message(model));
  }
  model_destroy(model);
  return 0;
}

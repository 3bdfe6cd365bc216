/* Scores sentences by how near they are in meaning to a query:  search "Is it wet?" "Rain is coming." "Tea is ready."
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "encoder.h"

static ingot_status score(encoder_instance* model, const ingot_string* sentences, int count) {
  encoder_inputs inputs = ENCODER_INPUTS_INIT;
  encoder_outputs outputs = ENCODER_OUTPUTS_INIT;
  inputs.sentences.data = sentences;
  inputs.sentences.shape[0] = count;

  const ingot_status status = encoder_run(model, &inputs, &outputs);
  if (status != INGOT_OK) {
    fprintf(stderr, "error: %s\n", encoder_message(model));
    return status;
  }
  /* The embeddings have length 1, so a dot product is a cosine. */
  const float* query = outputs.embeddings.data;
  const int64_t width = outputs.embeddings.shape[1];
  for (int row = 1; row < count; ++row) {
    float cosine = 0;
    for (int64_t i = 0; i < width; ++i) cosine += query[i] * query[row * width + i];
    printf("%5.2f  %s\n", cosine, sentences[row].data);
  }
  return INGOT_OK;
}

int main(int argc, char** argv) {
  if (argc < 3) {
    fprintf(stderr, "usage: search QUERY SENTENCE...\n");
    return 2;
  }
  const ingot_options options = ingot_heap_options();
  encoder_instance* model = NULL;
  ingot_string* sentences = malloc(sizeof *sentences * (size_t)argc);
  ingot_status status = sentences ? encoder_create(&options, &model) : INGOT_OUT_OF_MEMORY;
  if (status == INGOT_OK) {
    for (int i = 1; i < argc; ++i) sentences[i - 1] = (ingot_string){argv[i], strlen(argv[i])};
    status = score(model, sentences, argc - 1);
    encoder_destroy(model);
  } else {
    fprintf(stderr, "error: %s\n", ingot_status_text(status));
  }
  free(sentences);
  return status != INGOT_OK;
}

/* Labels the words of travel requests:  tagger "Find a ferry to Visby next Monday" */
#include <stdio.h>
#include <string.h>

#include "travel.h"

static ingot_status tag(travel_instance* model, const char* text) {
  const ingot_string sentence = {text, strlen(text)};
  travel_inputs inputs = TRAVEL_INPUTS_INIT;
  travel_outputs outputs = TRAVEL_OUTPUTS_INIT;
  inputs.sentence.data = &sentence;

  const ingot_status status = travel_run(model, &inputs, &outputs);
  if (status != INGOT_OK) {
    fprintf(stderr, "error: %s\n", travel_message(model));
    return status;
  }
  for (int64_t i = 0; i < outputs.words.shape[0]; ++i) {
    printf("%-12s%s\n", outputs.labels.data[i].data, outputs.words.data[i].data);
  }
  return INGOT_OK;
}

int main(int argc, char** argv) {
  if (argc < 2) {
    fprintf(stderr, "usage: tagger SENTENCE...\n");
    return 2;
  }
  const ingot_options options = ingot_heap_options();
  travel_instance* model = NULL;
  ingot_status status = travel_create(&options, &model);
  if (status != INGOT_OK) {
    fprintf(stderr, "error: %s\n", ingot_status_text(status));
    return 1;
  }
  for (int i = 1; i < argc && status == INGOT_OK; ++i) status = tag(model, argv[i]);
  travel_destroy(model);
  return status != INGOT_OK;
}

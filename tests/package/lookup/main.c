/* Prints the line of the vocabulary that has the word "blue". */
#include <stdio.h>

#include "vocabulary.h"

int main(void) {
  const ingot_options options = ingot_heap_options();
  const ingot_string word = {"blue", 4};
  vocabulary_inputs inputs = VOCABULARY_INPUTS_INIT;
  vocabulary_outputs outputs = VOCABULARY_OUTPUTS_INIT;
  vocabulary_instance* instance = NULL;
  inputs.word.data = &word;
  inputs.word.shape[0] = 1;
  if (vocabulary_create(&options, &instance) != INGOT_OK || vocabulary_run(instance, &inputs, &outputs) != INGOT_OK) {
    return 1;
  }
  printf("%d\n", (int)outputs.line.data[0]);
  vocabulary_destroy(instance);
  return 0;
}

/* Names the waveform in a few int8 recordings, and checks that every byte of each answer is TFLite Micro's. */
#include <string.h>

#include "board.h"
#include "recordings.h"
#include "waveform.h"

/* These two take the place of the tensor arena. */
static _Alignas(WAVEFORM_ALIGNMENT) char state[WAVEFORM_STATE_BYTES];
static _Alignas(WAVEFORM_ALIGNMENT) char scratch[WAVEFORM_SCRATCH_BYTES];

/* The compiler works this out, so no floating point is left to run. */
static const int32_t kStepsInOne = (int32_t)(1 / WAVEFORM_OUTPUT_PROBABILITIES_SCALE);

static void print_best(const int8_t* probabilities) {
  int best = 0;
  for (int shape = 1; shape < kShapeCount; ++shape) {
    if (probabilities[shape] > probabilities[best]) best = shape;
  }
  board_print(shape_names[best]);
  board_print(", ");
  board_print_number((uint32_t)(100 * (probabilities[best] - WAVEFORM_OUTPUT_PROBABILITIES_ZERO_POINT) / kStepsInOne));
  board_print("%\n");
}

int main(void) {
  ingot_options options = INGOT_OPTIONS_INIT;
  options.state = state;
  options.state_bytes = sizeof state;
  options.scratch = scratch;
  options.scratch_bytes = sizeof scratch;
  waveform_instance* model;
  if (waveform_create(&options, &model) != INGOT_OK) return 1;

  for (const struct recording* recording = recordings; recording != recordings + kRecordingCount; ++recording) {
    const waveform_inputs inputs = {.samples = {recording->samples, {1, 1, sizeof recording->samples, 1}}};
    waveform_outputs outputs = WAVEFORM_OUTPUTS_INIT;
    if (waveform_run(model, &inputs, &outputs) != INGOT_OK) return 1;
    if (memcmp(outputs.probabilities.data, recording->tflite_micro, kShapeCount) != 0) return 1;
    print_best(outputs.probabilities.data);
  }
  board_print("all results match TFLite Micro's\n");
  return 0;
}

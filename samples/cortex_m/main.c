/* Names the waveform in a few recordings, with no heap, and checks each answer against TensorFlow's. */
#include <math.h>

#include "board.h"
#include "recordings.h"
#include "waveform.h"

static _Alignas(WAVEFORM_ALIGNMENT) char state[WAVEFORM_STATE_BYTES];
static _Alignas(WAVEFORM_ALIGNMENT) char scratch[WAVEFORM_SCRATCH_BYTES];

static int fail(const char* why) {
  board_print(why);
  board_print("\n");
  return 1;
}

int main(void) {
  ingot_options options = INGOT_OPTIONS_INIT;
  options.state = state;
  options.state_bytes = sizeof state;
  options.scratch = scratch;
  options.scratch_bytes = sizeof scratch;
  waveform_instance* model;
  ingot_status status = waveform_create(&options, &model);
  if (status != INGOT_OK) return fail(ingot_status_text(status));

  for (const struct recording* recording = recordings; recording != recordings + kRecordingCount; ++recording) {
    const waveform_inputs inputs = {.samples = {recording->samples, {recording->length}}};
    waveform_outputs outputs = WAVEFORM_OUTPUTS_INIT;
    status = waveform_run(model, &inputs, &outputs);
    if (status != INGOT_OK) return fail(ingot_status_text(status));

    const float* probabilities = outputs.probabilities.data;
    int best = 0;
    for (int shape = 0; shape < kShapeCount; ++shape) {
      if (!(fabsf(probabilities[shape] - recording->tensorflow[shape]) < 1e-5f)) return fail("differs from TensorFlow");
      if (probabilities[shape] > probabilities[best]) best = shape;
    }
    board_print_number((uint32_t)recording->length);
    board_print(" samples: ");
    board_print(shape_names[best]);
    board_print(", ");
    board_print_number((uint32_t)(100 * probabilities[best]));
    board_print("%\n");
  }
  board_print("all results match TensorFlow's\n");
  return 0;
}

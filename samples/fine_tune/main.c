/* Adapts a waveform classifier to a sensor that it has never seen, with no heap. The recordings are made up here. */
#include <math.h>

#include "board.h"
#include "shapes.h"

enum { kLength = 32, kShapeCount = 4, kBatch = 8, kTestBatches = 25, kRounds = 5, kStepsInARound = 100 };

static _Alignas(SHAPES_ALIGNMENT) char state[SHAPES_STATE_BYTES];
static _Alignas(SHAPES_ALIGNMENT) char scratch[SHAPES_SCRATCH_BYTES];
static shapes_instance* model;
static float samples[kBatch][kLength];
static int32_t labels[kBatch];

/* In [0, 1). */
static float draw(uint32_t* generator) {
  *generator = *generator * 1664525u + 1013904223u;
  return (float)(*generator >> 8) / (1 << 24);
}

/* A sine, a square, a sawtooth or noise, through a sensor that is wired backwards, weak, and off centre. */
static void record_batch(uint32_t* generator) {
  for (int n = 0; n < kBatch; ++n) {
    labels[n] = n % kShapeCount;
    const float start = draw(generator), period = 8 + 8 * draw(generator);
    for (int t = 0; t < kLength; ++t) {
      const float turns = start + (float)t / period, phase = turns - floorf(turns);
      const float waves[] = {sinf(6.2831853f * phase), phase < 0.5f ? -1.0f : 1.0f, 2 * phase - 1,
                             2 * draw(generator) - 1};
      samples[n][t] = 0.3f - 0.5f * waves[labels[n]];
    }
  }
}

/* On recordings that training never gets. Negative if a call fails. */
static int percent_right(void) {
  uint32_t generator = 1;
  int right = 0;
  for (int batch = 0; batch < kTestBatches; ++batch) {
    record_batch(&generator);
    const shapes_predict_inputs inputs = {.samples = {samples[0], {kBatch, kLength}}};
    shapes_predict_outputs outputs = SHAPES_PREDICT_OUTPUTS_INIT;
    if (shapes_predict_run(model, &inputs, &outputs) != INGOT_OK) return -1;
    for (int n = 0; n < kBatch; ++n) {
      const float* probabilities = outputs.probabilities.data + n * kShapeCount;
      int best = 0;
      for (int shape = 1; shape < kShapeCount; ++shape) {
        if (probabilities[shape] > probabilities[best]) best = shape;
      }
      right += best == labels[n];
    }
  }
  return 100 * right / (kTestBatches * kBatch);
}

static ingot_status train(uint32_t* generator) {
  record_batch(generator);
  const shapes_train_inputs inputs = {.samples = {samples[0], {kBatch, kLength}}, .labels = {labels, {kBatch}}};
  shapes_train_outputs outputs = SHAPES_TRAIN_OUTPUTS_INIT;
  return shapes_train_run(model, &inputs, &outputs);
}

int main(void) {
  ingot_options options = INGOT_OPTIONS_INIT;
  options.state = state;
  options.state_bytes = sizeof state;
  options.scratch = scratch;
  options.scratch_bytes = sizeof scratch;
  if (shapes_create(&options, &model) != INGOT_OK) return 1;

  uint32_t generator = 2;
  for (int round = 0; round <= kRounds; ++round) {
    for (int step = 0; round > 0 && step < kStepsInARound; ++step) {
      if (train(&generator) != INGOT_OK) return 1;
    }
    int32_t steps = 0;
    const int percent = percent_right();
    if (percent < 0 || shapes_read_variable(model, "steps", &steps, sizeof steps) != INGOT_OK) return 1;
    board_print("after ");
    board_print_number((uint32_t)steps);
    board_print(" steps: ");
    board_print_number((uint32_t)percent);
    board_print("% right\n");
  }
  return 0;
}

/* A product large enough to be shared out gives the same bits on any number of threads, from one pool. */
#include <string.h>

#include "check.h"
#include "ingot_threads.h"
#include "model.h"

enum { kRows = 61, kWidth = 256 };
static float x[kRows * kWidth], want[kRows * kWidth];
static ingot_threads pool;

static void run_in_pool(void* jobs, ingot_task task, void* argument, int32_t count) {
  ++*(int*)jobs;
  ingot_threads_run(&pool, task, argument, count);
}

/* Without an argument it runs alone, and sets `want`. */
static void* run_calls(void* in_pool) {
  ingot_options options = ingot_heap_options();
  const model_inputs in = {{x, {kRows, kWidth}}};
  model_outputs out = MODEL_OUTPUTS_INIT;
  model_instance* model;
  int i, jobs = 0;
  if (in_pool) {
    options.parallel = ingot_threads_parallel(&pool);
    options.parallel.run = run_in_pool;
    options.parallel.user = &jobs;
  }
  CHECK(model_create(&options, &model) == INGOT_OK);
  for (i = 0; i < 10; ++i) {
    CHECK(model_run(model, &in, &out) == INGOT_OK);
    if (!in_pool) memcpy(want, out.y.data, sizeof want);
    CHECK(memcmp(want, out.y.data, sizeof want) == 0);
  }
  CHECK(!in_pool || jobs >= 10);
  model_destroy(model);
  return NULL;
}

int main(void) {
  pthread_t other;
  int i;
  /* The denormals show whether the workers flush them as the caller does. */
  for (i = 0; i < kRows * kWidth; ++i) x[i] = i / kWidth % 2 ? 1e-39f : (float)(i % 17) / 7;
  run_calls(NULL);
  for (i = 2; i <= 5; i += 3) {
    CHECK(ingot_threads_start(&pool, i) == i);
    run_calls(&pool);
    CHECK(pthread_create(&other, NULL, run_calls, &pool) == 0);
    run_calls(&pool);
    pthread_join(other, NULL);
    ingot_threads_stop(&pool);
  }
  return puts("passed") < 0;
}

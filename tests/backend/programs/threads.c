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

static pthread_t caller;
static int tasks_elsewhere;

/* A worker takes 50 ms, as if it had lost its core. With an argument, the caller waits until one has begun. */
static void stall(void* waits, int32_t index) {
  const int64_t start = ingot_threads_now();
  (void)index;
  if (pthread_equal(pthread_self(), caller)) {
    while (waits && __atomic_load_n(&tasks_elsewhere, __ATOMIC_RELAXED) == 0) sched_yield();
    while (!waits && ingot_threads_now() - start < 2000) sched_yield();
    return;
  }
  __atomic_fetch_add(&tasks_elsewhere, 1, __ATOMIC_RELAXED);
  while (ingot_threads_now() - start < 50000) sched_yield();
}

static void check_that_a_stalled_worker_is_left_out(void) {
  caller = pthread_self();
  CHECK(ingot_threads_start(&pool, 2) == 2);
  /* On a busy machine the caller may be as slow, and then sharing has lost nothing. */
  for (int tries = 0; pool.alone_for < INGOT_LONGEST_ALONE / 2; ++tries) {
    CHECK(tries < 100);
    pool.alone_for = tasks_elsewhere = 0;
    ingot_threads_run(&pool, stall, &pool, 2);
  }
  tasks_elsewhere = 0;
  ingot_threads_run(&pool, stall, NULL, 10);
  CHECK(tasks_elsewhere == 0);
  ingot_threads_stop(&pool);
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
  check_that_a_stalled_worker_is_left_out();
  return puts("passed") < 0;
}

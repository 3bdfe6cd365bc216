/* A small thread pool for ingot_options.parallel. C99 with POSIX threads, for GCC and Clang; link with -pthread.
 *
 *   static ingot_threads pool;
 *   ingot_threads_start(&pool, 4);
 *   options.parallel = ingot_threads_parallel(&pool);
 *   ...
 *   ingot_threads_stop(&pool);
 *
 * Each thread has its own share of a job's tasks, so the same data meets the same cache from one job to the next, and
 * then takes what is left of the others' shares. The caller works too, and never waits for a thread to wake.
 * On a busy host a thread can lose its core in the middle of a task. Once such waits have cost more than the threads
 * have saved, the caller works alone for a while.
 * Instances may share a pool: one that finds it busy does its own work alone.
 */
#ifndef INGOT_THREADS_H
#define INGOT_THREADS_H

#include <pthread.h>
#include <sched.h>
#include <sys/time.h>

#include "ingot.h"

#define INGOT_MAX_THREADS 64

/* A waiting thread spins, and offers its core to others once a round. It sleeps after some hundreds of microseconds. */
enum { INGOT_SPINS_PER_ROUND = 64, INGOT_ROUNDS_BEFORE_SLEEP = 256 };

/* In microseconds: what a new try at sharing may lose, the most saved time that makes up for later losses, and the
 * longest spell alone. */
enum { INGOT_TRIAL = 1000, INGOT_MOST_SAVED = 8000, INGOT_LONGEST_ALONE = 4000000 };
/* A spell alone is this many times as long as the time that was lost. */
enum { INGOT_ALONE_FOR_EACH_LOST = 128 };

typedef struct __attribute__((aligned(64))) ingot_worker {
  uint64_t share;      /* the next task in the low half, and the end in the high half */
  int64_t tasks, time; /* of its part in the job at hand */
  struct ingot_threads* pool;
  pthread_t thread;
} ingot_worker;

/* The fields are private. It must not move between start and stop. */
typedef struct ingot_threads {
  ingot_worker workers[INGOT_MAX_THREADS]; /* the first is the caller */
  ingot_task task;
  void* argument;
  uint32_t job;
  int32_t count, unfinished, sleepers, busy, stopping;
  int64_t saved, alone_since, alone_for;
  pthread_mutex_t mutex;
  pthread_cond_t wake;
} ingot_threads;

static inline void ingot_threads_pause(uint32_t spins) {
  if (spins % INGOT_SPINS_PER_ROUND == 0) sched_yield();
#if defined(__x86_64__) || defined(__i386__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  __asm__ volatile("isb");
#endif
}

static inline int64_t ingot_threads_now(void) {
  struct timeval now;
  gettimeofday(&now, NULL);
  return (int64_t)now.tv_sec * 1000000 + now.tv_usec;
}

/* A job cannot end while a claimed task is unfinished, so the job's fields are read only after a claim. */
static inline void ingot_threads_work(ingot_threads* pool, int32_t self) {
  const int32_t count = __atomic_load_n(&pool->count, __ATOMIC_RELAXED);
  int32_t i, finished = 0;
  int64_t start = 0;
  for (i = 0; i < count; ++i) {
    uint64_t* share = &pool->workers[(self + i) % count].share;
    uint64_t seen = __atomic_load_n(share, __ATOMIC_RELAXED);
    while ((uint32_t)seen < seen >> 32) {
      if (!__atomic_compare_exchange_n(share, &seen, seen + 1, 1, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED)) continue;
      if (finished++ == 0) start = ingot_threads_now();
      pool->task(pool->argument, (int32_t)(uint32_t)seen++);
    }
  }
  if (finished == 0) return;
  pool->workers[self].tasks = finished;
  pool->workers[self].time = ingot_threads_now() - start;
  __atomic_fetch_sub(&pool->unfinished, finished, __ATOMIC_RELEASE);
}

static inline void* ingot_threads_main(void* argument) {
  ingot_worker* worker = (ingot_worker*)argument;
  ingot_threads* pool = worker->pool;
  uint32_t job = 0, spins;
  for (;;) {
    for (spins = 1; __atomic_load_n(&pool->job, __ATOMIC_RELAXED) == job; ++spins) {
      ingot_threads_pause(spins);
      if (spins < INGOT_SPINS_PER_ROUND * INGOT_ROUNDS_BEFORE_SLEEP) continue;
      pthread_mutex_lock(&pool->mutex);
      __atomic_fetch_add(&pool->sleepers, 1, __ATOMIC_SEQ_CST);
      while (__atomic_load_n(&pool->job, __ATOMIC_SEQ_CST) == job) pthread_cond_wait(&pool->wake, &pool->mutex);
      __atomic_fetch_sub(&pool->sleepers, 1, __ATOMIC_SEQ_CST);
      pthread_mutex_unlock(&pool->mutex);
    }
    job = __atomic_load_n(&pool->job, __ATOMIC_ACQUIRE);
    if (__atomic_load_n(&pool->stopping, __ATOMIC_RELAXED)) return NULL;
    ingot_threads_work(pool, (int32_t)(worker - pool->workers));
  }
}

static inline void ingot_threads_announce(ingot_threads* pool) {
  __atomic_fetch_add(&pool->job, 1, __ATOMIC_SEQ_CST);
  if (__atomic_load_n(&pool->sleepers, __ATOMIC_SEQ_CST) == 0) return;
  pthread_mutex_lock(&pool->mutex);
  pthread_cond_broadcast(&pool->wake);
  pthread_mutex_unlock(&pool->mutex);
}

/* What the job would have taken one thread. A thread that lost its core shows as far slower than another. */
static inline int64_t ingot_threads_time_alone(const ingot_threads* pool, int32_t count) {
  int32_t i;
  int64_t total = 0;
  for (i = 0; i < pool->count; ++i) total += pool->workers[i].time;
  for (i = 0; i < pool->count; ++i) {
    const ingot_worker* worker = &pool->workers[i];
    const int64_t most = worker->tasks > 0 ? 3 * (worker->time + 1) * count / worker->tasks : total;
    if (most < total) total = most;
  }
  return total;
}

static inline void ingot_threads_account(ingot_threads* pool, int64_t gain, int64_t now) {
  pool->saved += gain;
  if (pool->saved > INGOT_MOST_SAVED) pool->saved = INGOT_MOST_SAVED;
  if (pool->saved >= 0) return;
  pool->alone_since = now;
  pool->alone_for = (INGOT_TRIAL - pool->saved) * INGOT_ALONE_FOR_EACH_LOST;
  if (pool->alone_for > INGOT_LONGEST_ALONE) pool->alone_for = INGOT_LONGEST_ALONE;
  pool->saved = INGOT_TRIAL;
}

static inline void ingot_threads_share(ingot_threads* pool, int32_t count, int64_t start) {
  int32_t i;
  uint32_t spins;
  int64_t end;
  __atomic_store_n(&pool->unfinished, count, __ATOMIC_RELAXED);
  for (i = 0; i < pool->count; ++i) pool->workers[i].tasks = pool->workers[i].time = 0;
  for (i = 0; i < pool->count; ++i) {
    const uint64_t first = (uint64_t)((int64_t)count * i / pool->count);
    const uint64_t last = (uint64_t)((int64_t)count * (i + 1) / pool->count);
    __atomic_store_n(&pool->workers[i].share, last << 32 | first, __ATOMIC_RELEASE);
  }
  ingot_threads_announce(pool);
  ingot_threads_work(pool, 0);
  for (spins = 1; __atomic_load_n(&pool->unfinished, __ATOMIC_ACQUIRE) != 0; ++spins) ingot_threads_pause(spins);
  end = ingot_threads_now();
  /* Sharing makes the tasks slower than they would be alone. */
  ingot_threads_account(pool, ingot_threads_time_alone(pool, count) * 3 / 4 - (end - start), end);
}

static inline void ingot_threads_run(void* user, ingot_task task, void* argument, int32_t count) {
  ingot_threads* pool = (ingot_threads*)user;
  int32_t i, is_shared = 0;
  if (count > 0 && !__atomic_exchange_n(&pool->busy, 1, __ATOMIC_ACQUIRE)) {
    const int64_t now = ingot_threads_now();
    /* The clock may have been set back. */
    is_shared = now < pool->alone_since || now - pool->alone_since >= pool->alone_for;
    pool->task = task;
    pool->argument = argument;
    if (is_shared) ingot_threads_share(pool, count, now);
    __atomic_store_n(&pool->busy, 0, __ATOMIC_RELEASE);
  }
  for (i = 0; i < count && !is_shared; ++i) task(argument, i);
}

/* `threads` counts the caller's. Returns how many there are, which is fewer if the system refuses some. */
static inline int32_t ingot_threads_start(ingot_threads* pool, int32_t threads) {
  int32_t i;
  for (i = 0; i < INGOT_MAX_THREADS; ++i) {
    pool->workers[i].share = 0;
    pool->workers[i].pool = pool;
  }
  pool->job = 0;
  pool->count = 1;
  pool->unfinished = pool->sleepers = pool->busy = pool->stopping = 0;
  pool->saved = INGOT_MOST_SAVED;
  pool->alone_since = pool->alone_for = 0;
  pthread_mutex_init(&pool->mutex, NULL);
  pthread_cond_init(&pool->wake, NULL);
  for (i = 1; i < threads && i < INGOT_MAX_THREADS; ++i) {
    if (pthread_create(&pool->workers[i].thread, NULL, ingot_threads_main, &pool->workers[i]) != 0) break;
  }
  __atomic_store_n(&pool->count, i, __ATOMIC_RELAXED);
  return i;
}

static inline ingot_parallel ingot_threads_parallel(ingot_threads* pool) {
  ingot_parallel parallel;
  parallel.run = ingot_threads_run;
  parallel.user = pool;
  parallel.threads = pool->count;
  return parallel;
}

/* No call may be using the pool. */
static inline void ingot_threads_stop(ingot_threads* pool) {
  int32_t i;
  __atomic_store_n(&pool->stopping, 1, __ATOMIC_RELAXED);
  ingot_threads_announce(pool);
  for (i = 1; i < pool->count; ++i) pthread_join(pool->workers[i].thread, NULL);
  pthread_cond_destroy(&pool->wake);
  pthread_mutex_destroy(&pool->mutex);
}

#endif

/* The C API, on the model of api_test.cpp. With BOUNDED, that has bounds on all its memory. */
#include <string.h>

#include "check.h"
#include "model.h"

/* ---- An allocator that counts, and fails once when told to ---- */

static struct {
  long calls, fail_at, blocks;
  size_t bytes;
} heap;

static void* allocate(void* user, size_t bytes, size_t alignment) {
  void* memory;
  CHECK(user == &heap && bytes > 0);
  if (++heap.calls == heap.fail_at) return NULL;
  memory = ingot_heap_allocate(NULL, bytes, alignment);
  heap.blocks += 1;
  heap.bytes += bytes;
  return memset(memory, 0xab, bytes);
}

static void release(void* user, void* memory, size_t bytes) {
  heap.blocks -= 1;
  heap.bytes -= bytes;
  ingot_heap_release(user, memset(memory, 0xcd, bytes), bytes);
}

static ingot_options counted(void) {
  ingot_options options = INGOT_OPTIONS_INIT;
  options.allocator.allocate = allocate;
  options.allocator.release = release;
  options.allocator.user = &heap;
  return options;
}

static model_instance* create(ingot_options options) {
  model_instance* model = NULL;
  CHECK(model_create(&options, &model) == INGOT_OK);
  return model;
}

/* ---- Calls ---- */

enum { kMostRows = 100 };
static float rows[3 * (kMostRows + 1)], twos[kMostRows + 1];

static model_scale_inputs rows_of(int64_t count) {
  model_scale_inputs in = MODEL_SCALE_INPUTS_INIT;
  in.x.data = rows;
  in.w.data = twos;
  in.x.shape[0] = in.w.shape[0] = count;
  return in;
}

/* The variable starts at 10, and each row adds 2. */
static float total_after(model_instance* model, int64_t count) {
  const model_scale_inputs in = rows_of(count);
  model_scale_outputs out = MODEL_SCALE_OUTPUTS_INIT;
  int64_t i;
  CHECK(model_scale_run(model, &in, &out) == INGOT_OK && *model_message(model) == '\0');
  CHECK(out.y.data != NULL && out.y.shape[0] == count && out.y.shape[1] == 3);
  for (i = 0; i < 3 * count; ++i) CHECK(out.y.data[i] == 2 * rows[i]);
  return *out.total.data;
}

static ingot_status count_to(model_instance* model, int64_t limit) {
  model_count_inputs in = MODEL_COUNT_INPUTS_INIT;
  model_count_outputs out = MODEL_COUNT_OUTPUTS_INIT;
  ingot_status status;
  int64_t i;
  in.limit.data = &limit;
  status = model_count_run(model, &in, &out);
  CHECK(status == INGOT_OK ? out.numbers.shape[0] == limit : out.numbers.data == NULL && *model_message(model) != '\0');
  for (i = 0; status == INGOT_OK && i < limit; ++i) CHECK(out.numbers.data[i] == i);
  return status;
}

/* It returns the strings of the call before. */
static ingot_status swap_words(model_instance* model, const ingot_string* words, int64_t count,
                               model_swap_outputs* out) {
  model_swap_inputs in = MODEL_SWAP_INPUTS_INIT;
  in.words.data = words;
  in.words.shape[0] = count;
  return model_swap_run(model, &in, out);
}

static const ingot_string kWords[] = {{"a\0b", 3}, {NULL, 0}, {"a longer word", 13}};

static int has_the_words(const model_swap_outputs* out) {
  const ingot_string* words = out->before.data;
  return out->before.shape[0] == 3 && words[0].size == 3 && memcmp(words[0].data, "a\0b", 4) == 0 &&
         words[1].size == 0 && strcmp(words[2].data, "a longer word") == 0;
}

/* The custom op: the first `length` bytes of each word. */
ingot_status cut_words(ingot_custom_call* call) {
  const int32_t length = *(const int32_t*)call->inputs[1].data;
  int64_t i;
  CHECK(call->size == sizeof *call && call->input_count == 2 && call->output_count == 1);
  CHECK(call->inputs[0].type == INGOT_STRING && call->inputs[0].rank == 1);
  call->message = "negative length";
  for (i = 0; length >= 0 && i < call->outputs[0].shape[0]; ++i) {
    ingot_string word = ((const ingot_string*)call->inputs[0].data)[i];
    if (word.size > (size_t)length) word.size = (size_t)length;
    ((ingot_string*)call->outputs[0].data)[i] = word;
  }
  return length < 0 ? INGOT_INVALID_ARGUMENT : INGOT_OK;
}

/* ---- Tests ---- */

static void expect_refusal(model_instance* model, model_scale_inputs in, ingot_status status, const char* text) {
  model_scale_outputs out = MODEL_SCALE_OUTPUTS_INIT;
  CHECK(model_scale_run(model, &in, &out) == status && out.y.data == NULL);
  if (strstr(model_message(model), text) == NULL) puts(model_message(model));
  CHECK(strstr(model_message(model), text) != NULL);
}

static void test_wrong_calls(void) {
  static const float negative[] = {-1, -1};
  const model_scale_inputs unset = MODEL_SCALE_INPUTS_INIT;
  model_instance* model = create(counted());
  model_scale_inputs in = rows_of(2);
  ingot_output outputs[2];
  memset(outputs, 0, sizeof outputs);
  expect_refusal(model, unset, INGOT_INVALID_SHAPE, "input 'x': axis 0 has size -1");
  expect_refusal(model, rows_of(INT64_MAX), INGOT_INVALID_SHAPE, "size 9223372036854775807");
  expect_refusal(model, rows_of(INT64_MIN), INGOT_INVALID_SHAPE, "size -9223372036854775808");
  in.x.shape[1] = 4;
  expect_refusal(model, in, INGOT_INVALID_SHAPE, "axis 1 has size 4, but must have 3");
  in = rows_of(2);
  in.w.shape[0] = 1;
  expect_refusal(model, in, INGOT_INVALID_SHAPE, "input 'w': axis 0 has size 1, but an earlier axis gave 2 to rows");
  in = rows_of(2);
  in.w.data = NULL;
  expect_refusal(model, in, INGOT_INVALID_ARGUMENT, "input 'w': its data is null");
  in.w.data = (const float*)((uintptr_t)twos + 1);
  expect_refusal(model, in, INGOT_INVALID_ARGUMENT, "misaligned");
  in.w.data = negative;
  expect_refusal(model, in, INGOT_FAILED, "the {sum} of 2 weights is negative");
#ifdef BOUNDED
  expect_refusal(model, rows_of(kMostRows + 1), INGOT_INVALID_SHAPE, "from 0 to 100");
#endif
  CHECK(model_scale_run(model, &in, NULL) == INGOT_INVALID_ARGUMENT);
  CHECK(model_descriptor()->run((ingot_instance*)model, 0, NULL, outputs) == INGOT_INVALID_ARGUMENT);
  CHECK(model_descriptor()->run((ingot_instance*)model, 99, NULL, outputs) == INGOT_INVALID_ARGUMENT);
  CHECK(model_scale_reserve(NULL, &in) == INGOT_INVALID_ARGUMENT);
  CHECK(total_after(model, 0) == 10 && total_after(model, 2) == 14);
  model_destroy(model);
  model_destroy(NULL);
}

static void test_wrong_options(void) {
  ingot_options options = INGOT_OPTIONS_INIT;
  model_instance* model = (model_instance*)&options;
  char* memory = (char*)ingot_heap_allocate(NULL, MODEL_MIN_STATE_BYTES + 1, MODEL_ALIGNMENT);
  CHECK(model_create(&options, &model) == INGOT_OUT_OF_MEMORY && model == NULL);
  CHECK(model_create(NULL, &model) == INGOT_INVALID_ARGUMENT);
  options.state = memory;
  options.state_bytes = MODEL_MIN_STATE_BYTES - 1;
  CHECK(model_create(&options, &model) == INGOT_OUT_OF_MEMORY);
  options.state = memory + 1;
  options.state_bytes = MODEL_MIN_STATE_BYTES;
  CHECK(model_create(&options, &model) == INGOT_INVALID_ARGUMENT);
  options = counted();
  options.size = 0;
  CHECK(model_create(&options, &model) == INGOT_INVALID_ARGUMENT);
  ingot_heap_release(NULL, memory, 0);
}

static void test_outputs(void) {
  model_instance* model = create(counted());
  model_scale_inputs in = rows_of(2);
  model_scale_outputs out = MODEL_SCALE_OUTPUTS_INIT;
  float buffer[6];
  CHECK(model_scale_run(model, &in, &out) == INGOT_OK);
  in.x.data = out.y.data;
  CHECK(model_scale_run(model, &in, &out) == INGOT_OK && out.y.data[5] == 4 * rows[5]);
  in = rows_of(2);
  out.y.buffer = buffer;
  out.y.buffer_bytes = sizeof buffer - 1;
  CHECK(model_scale_run(model, &in, &out) == INGOT_BUFFER_TOO_SMALL && strstr(model_message(model), "needs 24 bytes"));
  out.y.buffer_bytes = sizeof buffer;
  CHECK(model_scale_run(model, &in, &out) == INGOT_OK && out.y.data == buffer && buffer[5] == 2 * rows[5]);
  CHECK(*out.total.data == 22);
  model_destroy(model);
}

static void test_strings(void) {
  const ingot_string bad = {NULL, 1};
  model_instance* model = create(counted());
  model_swap_outputs out = MODEL_SWAP_OUTPUTS_INIT;
  model_cut_inputs in = MODEL_CUT_INPUTS_INIT;
  model_cut_outputs cut = MODEL_CUT_OUTPUTS_INIT;
  int32_t length = 2;
  CHECK(swap_words(model, kWords, 3, &out) == INGOT_OK && out.before.shape[0] == 0);
  CHECK(swap_words(model, &bad, 1, &out) == INGOT_INVALID_ARGUMENT);
  CHECK(swap_words(model, NULL, 0, &out) == INGOT_OK && has_the_words(&out));
  in.words.data = out.before.data;
  in.words.shape[0] = 3;
  in.length.data = &length;
  CHECK(model_cut_run(model, &in, &cut) == INGOT_OK && strcmp(cut.cut.data[2].data, "a ") == 0);
  in.words.data = kWords;
  length = -1;
  CHECK(model_cut_run(model, &in, &cut) == INGOT_FAILED && strstr(model_message(model), "negative length"));
  model_destroy(model);
}

static void test_snapshots(void) {
  model_instance* first = create(counted());
  model_instance* second = create(counted());
  model_swap_outputs out = MODEL_SWAP_OUTPUTS_INIT;
  unsigned char snapshot[256] = {0};
  size_t bytes, i;
  CHECK(total_after(first, 5) == 20 && swap_words(first, kWords, 3, &out) == INGOT_OK);
  bytes = model_snapshot_bytes(first);
  CHECK(model_save(first, snapshot, bytes - 1) == INGOT_BUFFER_TOO_SMALL);
  CHECK(bytes <= sizeof snapshot && model_save(first, snapshot, bytes) == INGOT_OK);
  for (i = 0; i < bytes; ++i) {
    CHECK(model_restore(second, snapshot, i) == INGOT_INVALID_SNAPSHOT);
    snapshot[i] ^= 0x80;
    CHECK(model_restore(second, snapshot, sizeof snapshot) == INGOT_INVALID_SNAPSHOT);
    snapshot[i] ^= 0x80;
  }
#ifndef BOUNDED
  heap.fail_at = heap.calls + 1;
  CHECK(model_restore(second, snapshot, bytes) == INGOT_OUT_OF_MEMORY);
#endif
  CHECK(total_after(second, 0) == 10);
  CHECK(model_restore(second, snapshot, sizeof snapshot) == INGOT_OK && total_after(second, 1) == 22);
  CHECK(swap_words(second, NULL, 0, &out) == INGOT_OK && has_the_words(&out));
  model_reset(first);
  CHECK(total_after(first, 0) == 10 && swap_words(first, NULL, 0, &out) == INGOT_OK && out.before.shape[0] == 0);
  model_destroy(first);
  model_destroy(second);
}

static void test_steady_state(void) {
  model_instance* model = create(counted());
  model_scale_inputs largest = rows_of(kMostRows);
  long calls;
  int i;
  largest.x.data = largest.w.data = NULL;
  CHECK(model_scale_reserve(model, &largest) == INGOT_OK);
  calls = heap.calls;
  for (i = 0; i <= kMostRows; ++i) total_after(model, i);
  model_reset(model);
  CHECK(heap.calls == calls);
  CHECK(count_to(model, 5000) == INGOT_OK && heap.calls > calls && model_dynamic_bytes(model) >= 5000 * 8);
  calls = heap.calls;
  for (i = 5000; i > 0; i -= 100) CHECK(count_to(model, i) == INGOT_OK);
  CHECK(heap.calls == calls);
  model_destroy(model);
}

#ifndef CALLS
#define CALLS 2000
#endif

/* After the largest call of each kind, no mix of smaller or failing ones takes any more memory. */
static void test_long_life(void) {
  static char letters[200];
  model_instance* model = create(counted());
  ingot_string words[kMostRows];
  model_swap_outputs swapped = MODEL_SWAP_OUTPUTS_INIT;
  model_cut_inputs in = MODEL_CUT_INPUTS_INIT;
  model_cut_outputs cut = MODEL_CUT_OUTPUTS_INIT;
  uint32_t random = 1;
  long call, allocations = 0;
  size_t bytes = 0;
  for (call = -16; call < CALLS; ++call) {
    int32_t size, length, i;
    random = random * 1664525 + 1013904223;
    size = call < 0 ? kMostRows : (int32_t)(random >> 8) % (kMostRows + 1);
    length = call < 0 ? (int32_t)sizeof letters : (int32_t)(random >> 24) % 100 - 10;
    for (i = 0; i < size; ++i) {
      words[i].data = letters;
      words[i].size = call < 0 ? sizeof letters : (size_t)(call + 7 * i) % sizeof letters;
    }
    in.words.data = words;
    in.words.shape[0] = size;
    in.length.data = &length;
    if (call == 0) allocations = heap.calls, bytes = heap.bytes;
    switch (call < 0 ? (uint32_t)-call % 4 : random >> 20 & 3) {
      case 0: total_after(model, size); break;
      case 1: CHECK(count_to(model, 3 * size) == INGOT_OK); break;
      case 2: CHECK(swap_words(model, words, size, &swapped) == INGOT_OK); break;
      default: CHECK(model_cut_run(model, &in, &cut) == (length < 0 ? INGOT_FAILED : INGOT_OK));
    }
  }
  CHECK(heap.calls == allocations && heap.bytes == bytes);
  model_destroy(model);
}

static void test_failing_allocator(void) {
  long failing;
  for (failing = 1;; ++failing) {
    const ingot_options options = counted();
    const model_scale_inputs in = rows_of(kMostRows);
    model_scale_outputs scaled = MODEL_SCALE_OUTPUTS_INIT;
    model_swap_outputs out = MODEL_SWAP_OUTPUTS_INIT;
    model_instance* model;
    ingot_status status;
    heap.calls = 0;
    heap.fail_at = failing;
#define OK_AT_LAST(call) \
  status = (call);       \
  CHECK(status == INGOT_OK || (status == INGOT_OUT_OF_MEMORY && (call) == INGOT_OK))
    OK_AT_LAST(model_create(&options, &model));
    OK_AT_LAST(swap_words(model, kWords, 3, &out));
    OK_AT_LAST(swap_words(model, kWords, 3, &out));
    CHECK(has_the_words(&out));
    OK_AT_LAST(model_scale_run(model, &in, &scaled));
    OK_AT_LAST(count_to(model, 3000));
    model_destroy(model);
    CHECK(heap.blocks == 0 && heap.bytes == 0);
    if (heap.calls < failing) break;
  }
  CHECK(failing > 5);
  heap.fail_at = 0;
}

static int is_tenth(void* asked) { return ++*(int*)asked == 10; }

static void test_cancel(void) {
  ingot_options options = counted();
  model_instance* model;
  int asked = 0;
  options.cancel.requested = is_tenth;
  options.cancel.user = &asked;
  model = create(options);
  CHECK(count_to(model, INT32_MAX) == INGOT_CANCELLED && asked == 10);
  CHECK(count_to(model, 20) == INGOT_OK);
  model_destroy(model);
}

static uint64_t first_draw(uint64_t seed) {
  ingot_options options = counted();
  model_draw_outputs out = MODEL_DRAW_OUTPUTS_INIT;
  model_instance* model;
  uint64_t first;
  options.seed = seed;
  model = create(options);
  CHECK(model_draw_run(model, NULL, &out) == INGOT_OK);
  first = *out.word.data;
  CHECK(model_draw_run(model, NULL, &out) == INGOT_OK && *out.word.data != first);
  model_reset(model);
  CHECK(model_draw_run(model, NULL, &out) == INGOT_OK && *out.word.data == first);
  model_destroy(model);
  return first;
}

static void test_denormals(void) {
  volatile float tiny = 1e-39f;
  const float x[] = {1e-39f, 1, 1};
  model_instance* model = create(counted());
  model_scale_inputs in = rows_of(1);
  model_scale_outputs out = MODEL_SCALE_OUTPUTS_INIT;
  in.x.data = x;
  CHECK(model_scale_run(model, &in, &out) == INGOT_OK);
#if defined(__x86_64__) || defined(__aarch64__) || defined(__arm__)
  CHECK(out.y.data[0] == 0);
#endif
  CHECK(tiny * 2 > tiny);
  model_destroy(model);
}

static void test_descriptor(void) {
  const ingot_model* model = model_descriptor();
  const ingot_entry* scale = &model->entries[0];
  CHECK(model->size == sizeof *model && model->api_version == INGOT_API_VERSION && strcmp(model->name, "model") == 0);
  CHECK(model->entry_count == 5 && strcmp(scale->name, "scale") == 0 && scale->input_count == 2);
  CHECK(scale->inputs[0].type == INGOT_FLOAT32 && scale->inputs[0].rank == 2 && scale->inputs[0].axes[1].fixed == 3);
  CHECK(scale->inputs[0].axes[0].same_input == -1 && scale->inputs[1].axes[0].same_input == 0);
  CHECK(strcmp(scale->outputs[0].axes[0].name, "rows") == 0 && model->weight_bytes == MODEL_WEIGHT_BYTES);
  CHECK(sizeof(model_scale_inputs) == 2 * sizeof(ingot_input) &&
        sizeof(model_scale_outputs) == 2 * sizeof(ingot_output));
}

#ifdef BOUNDED
/* Two instances, one scratch, no allocator, and a guard after each buffer. */
static void test_fixed_memory(void) {
  const size_t sizes[] = {MODEL_STATE_BYTES, MODEL_STATE_BYTES, MODEL_SCRATCH_BYTES};
  const model_scale_inputs in = rows_of(kMostRows);
  model_scale_outputs kept = MODEL_SCALE_OUTPUTS_INIT;
  model_swap_outputs out = MODEL_SWAP_OUTPUTS_INIT;
  ingot_options options = INGOT_OPTIONS_INIT;
  model_instance* models[2];
  unsigned char* buffers[3];
  int i;
  for (i = 0; i < 3; ++i) buffers[i] = (unsigned char*)allocate(&heap, sizes[i] + 64, MODEL_ALIGNMENT);
  for (i = 0; i < 2; ++i) {
    options.state = buffers[i];
    options.state_bytes = sizes[i];
    options.scratch = buffers[2];
    options.scratch_bytes = sizes[2];
    models[i] = create(options);
  }
  CHECK(model_scale_reserve(models[0], &in) == INGOT_OK && model_scale_run(models[0], &in, &kept) == INGOT_OK);
  CHECK(count_to(models[1], 50) == INGOT_OK && count_to(models[1], 5000) == INGOT_OUT_OF_MEMORY);
  CHECK(swap_words(models[1], kWords, 3, &out) == INGOT_OK && total_after(models[1], kMostRows) == 210);
  CHECK(swap_words(models[1], kWords, 3, &out) == INGOT_OK && has_the_words(&out));
  for (i = 0; i < 3 * kMostRows; ++i) CHECK(kept.y.data[i] == 2 * rows[i]);
  for (i = 0; i < 2; ++i) model_destroy(models[i]);
  for (i = 0; i < 3 * 64; ++i) CHECK(buffers[i % 3][sizes[i % 3] + i / 3] == 0xab);
  for (i = 0; i < 3; ++i) release(&heap, buffers[i], sizes[i] + 64);
}
#elif defined(MODEL_STATE_BYTES) || defined(MODEL_SCRATCH_BYTES)
#error "no size is enough for an unbounded model"
#endif

int main(void) {
  int i;
  for (i = 0; i < 3 * (kMostRows + 1); ++i) {
    rows[i] = (float)i;
    twos[i / 3] = 2;
  }
  test_descriptor();
  test_wrong_calls();
  test_wrong_options();
  test_outputs();
  test_strings();
  test_snapshots();
  test_steady_state();
  test_long_life();
  test_failing_allocator();
  test_cancel();
  test_denormals();
  CHECK(first_draw(0) == 42 && first_draw(1) != first_draw(2) && first_draw(1) == first_draw(1));
#ifdef BOUNDED
  test_fixed_memory();
#endif
  CHECK(heap.blocks == 0 && heap.bytes == 0);
  return puts("passed") < 0;
}

/* The program behind `ingot run` and `ingot bench`. It calls any model through its descriptor.
 *
 * With LOADS_LIBRARY it is built along with Ingot, and two more arguments name a shared library and its descriptor.
 *
 * Its first argument is a folder of files, in which a number is a little-endian int64_t, a text is its length and its
 * bytes, and a tensor is its sizes and its elements:
 *   0.job  the count of calls, whether to go on after a failure, threads, seed, nanoseconds to measure or -1,
 *          whether the library counts its kernels' bytes, and
 *          whether to write 0.end, the bytes of a snapshot after the last call
 *   0.start  if it exists, a snapshot to start from, as a text. If the library will not take it, 0.refused says why
 *   0.weights  the file of weights, for a library that takes one
 *   N.in   the entry's index, then its inputs
 *   N.out  the status, then a failure's text, or the outputs, or what write_timing() writes
 */
#define _GNU_SOURCE
#include <stdio.h>
#include <string.h>
#include <time.h>

#ifdef __linux__
#include <signal.h>
#include <sys/prctl.h>
#endif

#include "ingot.h"
#ifdef WITH_THREADS
#include "ingot_threads.h"
#endif

#ifdef LOADS_LIBRARY
#include <dlfcn.h>
#else
const ingot_model* MODEL_DESCRIPTOR(void);
#endif

enum { INPUT_ALIGNMENT = 64, MIN_SAMPLES = 3, MIN_SAMPLE_NANOSECONDS = 20000, MAX_SAMPLES = 1 << 16, MAX_PATH = 4200 };

typedef struct {
  int32_t index;
  const ingot_entry* entry;
  ingot_input* inputs;
  ingot_output* outputs;
} call;

typedef struct {
  int64_t first, batch, count;
  int64_t samples[MAX_SAMPLES];
} timing;

static const ingot_model* model;
static ingot_instance* instance;
static const char* folder;
static int64_t counts_bytes;
static size_t held_bytes, peak_bytes;

static void require(int condition, const char* action) {
  if (condition) return;
  fprintf(stderr, "cannot %s\n", action);
  exit(1);
}

static uint64_t now(void* user) {
  struct timespec time;
  (void)user;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static int64_t since(uint64_t start) { return (int64_t)(now(NULL) - start); }

static void* counted_allocate(void* user, size_t bytes, size_t alignment) {
  void* memory = ingot_heap_allocate(user, bytes, alignment);
  if (memory != NULL) held_bytes += bytes;
  if (held_bytes > peak_bytes) peak_bytes = held_bytes;
  return memory;
}

static void counted_release(void* user, void* memory, size_t bytes) {
  held_bytes -= bytes;
  ingot_heap_release(user, memory, bytes);
}

/* Exactly that large, so that a sanitizer sees a read past the end. */
static void* allocate(size_t bytes) {
  void* memory = NULL;
  require(posix_memalign(&memory, INPUT_ALIGNMENT, bytes > 0 ? bytes : 1) == 0, "allocate the inputs");
  return memset(memory, 0, bytes);
}

static const char* path_of(int64_t number, const char* extension, char* path) {
  snprintf(path, MAX_PATH, "%s/%d.%s", folder, (int)number, extension);
  return path;
}

static FILE* open_file(int64_t number, const char* extension, const char* mode) {
  char path[MAX_PATH];
  FILE* file = fopen(path_of(number, extension, path), mode);
  require(file != NULL, "open a temporary file");
  return file;
}

static int64_t read_number(FILE* file) {
  int64_t number = 0;
  require(fread(&number, sizeof number, 1, file) == 1, "read the request");
  return number;
}

static void* read_bytes(FILE* file, size_t bytes) {
  void* data = allocate(bytes);
  require(fread(data, 1, bytes, file) == bytes, "read the request");
  return data;
}

static void write_number(FILE* file, int64_t number) { fwrite(&number, sizeof number, 1, file); }

static void write_text(FILE* file, const char* text, size_t bytes) {
  write_number(file, (int64_t)bytes);
  if (bytes > 0) fwrite(text, 1, bytes, file);
}

static size_t element_count(const ingot_port* port, const int64_t* shape) {
  size_t count = 1;
  for (int axis = 0; axis < port->rank; ++axis) count *= (size_t)shape[axis];
  return count;
}

static void read_input(FILE* file, const ingot_port* port, ingot_input* input) {
  for (int axis = 0; axis < port->rank; ++axis) input->shape[axis] = read_number(file);
  const size_t count = element_count(port, input->shape);
  if (port->type != INGOT_STRING) {
    input->data = read_bytes(file, count * ingot_type_bytes(port->type));
    return;
  }
  ingot_string* strings = allocate(count * sizeof *strings);
  for (size_t i = 0; i < count; ++i) {
    strings[i].size = (size_t)read_number(file);
    strings[i].data = read_bytes(file, strings[i].size);
  }
  input->data = strings;
}

static void write_output(FILE* file, const ingot_port* port, const ingot_output* output) {
  const size_t count = element_count(port, output->shape);
  for (int axis = 0; axis < port->rank; ++axis) write_number(file, output->shape[axis]);
  if (port->type == INGOT_STRING) {
    const ingot_string* strings = output->data;
    for (size_t i = 0; i < count; ++i) write_text(file, strings[i].data, strings[i].size);
  } else if (count > 0) {
    fwrite(output->data, ingot_type_bytes(port->type), count, file);
  }
}

static call read_call(int64_t number) {
  FILE* file = open_file(number, "in", "rb");
  call c;
  c.index = (int32_t)read_number(file);
  require(c.index < model->entry_count, "find the function in the library");
  c.entry = &model->entries[c.index];
  c.inputs = allocate((size_t)c.entry->input_count * sizeof *c.inputs);
  c.outputs = allocate((size_t)c.entry->output_count * sizeof *c.outputs);
  for (int i = 0; i < c.entry->input_count; ++i) read_input(file, &c.entry->inputs[i], &c.inputs[i]);
  fclose(file);
  return c;
}

static void free_call(const call* c) {
  for (int i = 0; i < c->entry->input_count; ++i) {
    const ingot_port* port = &c->entry->inputs[i];
    const size_t strings = port->type == INGOT_STRING ? element_count(port, c->inputs[i].shape) : 0;
    for (size_t j = 0; j < strings; ++j) free((void*)((const ingot_string*)c->inputs[i].data)[j].data);
    free((void*)c->inputs[i].data);
  }
  free(c->inputs);
  free(c->outputs);
}

static ingot_status run(const call* c, int64_t times) {
  ingot_status status = INGOT_OK;
  while (times-- > 0 && status == INGOT_OK) status = model->run(instance, c->index, c->inputs, c->outputs);
  return status;
}

/* Quick calls are timed in batches, so that reading the clock does not count. */
static ingot_status measure(const call* c, int64_t nanoseconds, timing* result) {
  ingot_status status = INGOT_OK;
  int64_t warm_calls = 0;
  uint64_t start = now(NULL);
  do {
    status = run(c, 1);
    ++warm_calls;
  } while (status == INGOT_OK && since(start) < nanoseconds / 10);
  const int64_t sample_time = MIN_SAMPLE_NANOSECONDS + nanoseconds / MAX_SAMPLES;
  result->batch = 1 + sample_time / (1 + since(start) / warm_calls);
  if (status == INGOT_OK && model->kernel_count > 0) model->reset(instance);

  start = now(NULL);
  while (status == INGOT_OK && result->count < MAX_SAMPLES &&
         (result->count < MIN_SAMPLES || since(start) < nanoseconds)) {
    const uint64_t sample_start = now(NULL);
    status = run(c, result->batch);
    result->samples[result->count++] = since(sample_start);
  }
  return status;
}

static void write_timing(FILE* file, const timing* result) {
  write_number(file, result->first);
  write_number(file, (int64_t)peak_bytes);
  write_number(file, (int64_t)model->dynamic_bytes(instance));
  write_number(file, result->batch);
  write_number(file, result->count);
  fwrite(result->samples, sizeof *result->samples, (size_t)result->count, file);
  write_number(file, model->kernel_count);
  for (int i = 0; i < model->kernel_count; ++i) {
    const ingot_timer* timer = &model->timers(instance)[i];
    write_text(file, model->kernels[i].name, strlen(model->kernels[i].name));
    write_text(file, model->kernels[i].nodes, strlen(model->kernels[i].nodes));
    write_number(file, (int64_t)timer->calls);
    write_number(file, (int64_t)timer->time);
    write_number(file, (int64_t)timer->flops);
    if (counts_bytes) fwrite(timer + model->kernel_count, sizeof *timer, 1, file);
  }
}

/* The reply gets its name only when it is whole. */
static ingot_status serve(int64_t number, const ingot_options* options, int64_t nanoseconds) {
  static timing result;
  const call c = read_call(number);
  const uint64_t start = now(NULL);
  ingot_status status = instance == NULL ? model->create(options, &instance) : INGOT_OK;
  if (status == INGOT_OK) status = run(&c, 1);
  result.first = since(start);
  if (status == INGOT_OK && nanoseconds >= 0) status = measure(&c, nanoseconds, &result);

  FILE* file = open_file(number, "part", "wb");
  write_number(file, status);
  if (status != INGOT_OK) {
    const char* message = instance != NULL ? model->message(instance) : "";
    if (*message == '\0') message = ingot_status_text(status);
    write_text(file, message, strlen(message));
  } else if (nanoseconds >= 0) {
    write_timing(file, &result);
  } else {
    for (int i = 0; i < c.entry->output_count; ++i) write_output(file, &c.entry->outputs[i], &c.outputs[i]);
  }
  char from[MAX_PATH], to[MAX_PATH];
  require(!ferror(file) && fclose(file) == 0 && rename(path_of(number, "part", from), path_of(number, "out", to)) == 0,
          "write a temporary file");
  free_call(&c);
  return status;
}

static void write_whole_file(const char* extension, const void* bytes, size_t count) {
  FILE* file = open_file(0, extension, "wb");
  require(fwrite(bytes, 1, count, file) == count && fclose(file) == 0, "write a temporary file");
}

/* Returns whether the calls may go ahead. */
static int load_state(const ingot_options* options) {
  char path[MAX_PATH];
  const ingot_status created = model->create(options, &instance);
  if (created != INGOT_OK) fprintf(stderr, "%s\n", ingot_status_text(created));
  require(created == INGOT_OK, "create an instance");
  FILE* file = fopen(path_of(0, "start", path), "rb");
  if (file == NULL) return 1;
  const size_t bytes = (size_t)read_number(file);
  void* snapshot = read_bytes(file, bytes);
  fclose(file);
  const ingot_status status = model->restore(instance, snapshot, bytes);
  free(snapshot);
  if (status == INGOT_OK) return 1;
  const char* message = *model->message(instance) != '\0' ? model->message(instance) : ingot_status_text(status);
  write_whole_file("refused", message, strlen(message));
  return 0;
}

static void save_state(void) {
  const size_t bytes = model->snapshot_bytes(instance);
  void* snapshot = allocate(bytes);
  require(model->save(instance, snapshot, bytes) == INGOT_OK, "take a snapshot");
  write_whole_file("end", snapshot, bytes);
  free(snapshot);
}

#ifdef WITH_WEIGHTS_FILE
static void read_weights(ingot_options* options) {
  char path[MAX_PATH];
  FILE* file = fopen(path_of(0, "weights", path), "rb");
  if (file == NULL) return;
  require(fseek(file, 0, SEEK_END) == 0, "read the weights");
  options->weights_bytes = (size_t)ftell(file);
  rewind(file);
  options->weights = read_bytes(file, options->weights_bytes);
  fclose(file);
}
#endif

static const ingot_model* find_model(int argc, char** argv) {
#ifdef LOADS_LIBRARY
  require(argc == 4, "run without a library");
  void* library = dlopen(argv[2], RTLD_NOW);
  void* descriptor = library != NULL ? dlsym(library, argv[3]) : NULL;
  if (descriptor == NULL) fprintf(stderr, "%s\n", dlerror());
  require(descriptor != NULL, "load the library");
  return ((const ingot_model* (*)(void))descriptor)();
#else
  (void)argc, (void)argv;
  return MODEL_DESCRIPTOR();
#endif
}

int main(int argc, char** argv) {
  require(argc >= 2, "run without a folder");
#ifdef __linux__
  /* An endless loop in the model must not outlive Ingot. */
  prctl(PR_SET_PDEATHSIG, SIGKILL);
#endif
  folder = argv[1];
  model = find_model(argc, argv);
  ingot_options options = INGOT_OPTIONS_INIT;
  options.allocator.allocate = counted_allocate;
  options.allocator.release = counted_release;
  options.clock.now = now;
#ifdef WITH_WEIGHTS_FILE
  read_weights(&options);
#endif

  FILE* job = open_file(0, "job", "rb");
  const int64_t calls = read_number(job);
  const int64_t keep_going = read_number(job);
  options.parallel.threads = (int32_t)read_number(job);
  options.seed = (uint64_t)read_number(job);
  const int64_t nanoseconds = read_number(job);
  counts_bytes = read_number(job);
  const int64_t keeps_state = read_number(job);
  fclose(job);

#ifdef WITH_THREADS
  static ingot_threads pool;
  ingot_threads_start(&pool, options.parallel.threads);
  options.parallel = ingot_threads_parallel(&pool);
#endif
  const int is_ready = !keeps_state || load_state(&options);
  for (int64_t number = 0; is_ready && number < calls; ++number) {
    if (serve(number, &options, nanoseconds) != INGOT_OK && !keep_going) break;
  }
  if (keeps_state) save_state();
  if (instance != NULL) model->destroy(instance);
#ifdef WITH_WEIGHTS_FILE
  free((void*)options.weights);
#endif
#ifdef WITH_THREADS
  ingot_threads_stop(&pool);
#endif
  return 0;
}

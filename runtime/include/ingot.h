/* What every library made by Ingot has in common. C99, and the same for all models.
 *
 * Later versions only add to this file: new constants, and new fields at the end of the structs that start with `size`.
 */
#ifndef INGOT_H
#define INGOT_H

#include <stddef.h>
#include <stdint.h>

#if __STDC_HOSTED__ && !defined(INGOT_NO_HEAP)
#include <stdlib.h>
#endif

#ifdef __cplusplus
extern "C" {
#endif

#define INGOT_API_VERSION 1

/* No input or output has more axes. */
#define INGOT_MAX_RANK 8

/* Enumerations are held in int32_t, since compilers disagree on the size of an enum. */
typedef int32_t ingot_status;
enum {
  INGOT_OK = 0,
  INGOT_INVALID_ARGUMENT = 1, /* a null or misaligned pointer, or options that make no sense */
  INGOT_INVALID_SHAPE = 2,    /* an input's size is negative, past its bound, or not what the model needs */
  INGOT_FAILED = 3,           /* a node failed: an index out of range, an Assert, sizes that do not agree */
  INGOT_OUT_OF_MEMORY = 4,    /* the allocator failed, or there is none and a fixed buffer is full */
  INGOT_CANCELLED = 5,        /* by the cancel callback, or by the limit on a loop's iterations */
  INGOT_UNSUPPORTED_CPU = 6,  /* the library holds no code that this processor can run */
  INGOT_BUFFER_TOO_SMALL = 7, /* the caller's buffer for an output, or for saved state */
  INGOT_INVALID_SNAPSHOT = 8, /* saved state that is damaged, or from another model or a later Ingot */
  INGOT_INVALID_WEIGHTS = 9   /* a file of weights that is missing, cut short or damaged, or for other code */
};

typedef int32_t ingot_type;
enum {
  INGOT_BOOL = 1, /* uint8_t, 0 or 1 */
  INGOT_INT8 = 2,
  INGOT_INT16 = 3,
  INGOT_INT32 = 4,
  INGOT_INT64 = 5,
  INGOT_UINT8 = 6,
  INGOT_UINT16 = 7,
  INGOT_UINT32 = 8,
  INGOT_UINT64 = 9,
  INGOT_FLOAT16 = 10,  /* its bits, in a uint16_t */
  INGOT_BFLOAT16 = 11, /* likewise */
  INGOT_FLOAT32 = 12,
  INGOT_FLOAT64 = 13,
  INGOT_COMPLEX64 = 14, /* ingot_complex64 */
  INGOT_STRING = 15     /* ingot_string */
};

typedef struct ingot_complex64 {
  float real, imag;
} ingot_complex64;

/* Any bytes. Those of an output are followed by a zero, which `size` does not count. */
typedef struct ingot_string {
  const char* data;
  size_t size;
} ingot_string;

/* ---- Inputs and outputs ----
 * Tensors are dense and row-major. A model's own header has a struct with one named field for each input, and one for
 * its outputs. They are laid out as arrays of the two structs below, but their pointers have the element's type.
 */

#define INGOT_INPUT_OF(element)                                   \
  struct {                                                        \
    const element* data;           /* only read, during a call */ \
    int64_t shape[INGOT_MAX_RANK]; /* every size, fixed or not */ \
  }

#define INGOT_OUTPUT_OF(element)                                                               \
  struct {                                                                                     \
    const element* data;           /* set by a call: `buffer`, or the instance's own memory */ \
    int64_t shape[INGOT_MAX_RANK]; /* set by a call */                                         \
    element* buffer;               /* null, or where the caller wants the elements */          \
    size_t buffer_bytes;                                                                       \
  }

typedef INGOT_INPUT_OF(void) ingot_input;
typedef INGOT_OUTPUT_OF(void) ingot_output;

/* ---- The options of create ---- */

typedef struct ingot_allocator {
  /* Returns null if there is no memory. `bytes` is never 0, and `alignment` is a power of two. */
  void* (*allocate)(void* user, size_t bytes, size_t alignment);
  /* May be null. `bytes` is what was asked for. */
  void (*release)(void* user, void* memory, size_t bytes);
  void* user;
} ingot_allocator;

typedef void (*ingot_task)(void* argument, int32_t index);

/* ingot_threads.h has a ready one. */
typedef struct ingot_parallel {
  /* Calls task(argument, i) once for each i in [0, count), in any order and on any threads, and waits for them all. */
  void (*run)(void* user, ingot_task task, void* argument, int32_t count);
  void* user;
  /* How many tasks can run at once. Below 2, `run` is never called. */
  int32_t threads;
} ingot_parallel;

typedef struct ingot_cancel {
  /* Asked in each iteration of the graph's loops, on the calling thread. Nonzero ends the call. */
  int (*requested)(void* user);
  void* user;
} ingot_cancel;

typedef struct ingot_clock {
  /* The time, in any unit. Only a library compiled with --profile asks. */
  uint64_t (*now)(void* user);
  void* user;
} ingot_clock;

/* Start from INGOT_OPTIONS_INIT or ingot_heap_options(). Create copies the struct. Zero means "none" in every field. */
typedef struct ingot_options {
  size_t size; /* sizeof(ingot_options) */
  /* Supplies whatever the two fixed buffers do not. */
  ingot_allocator allocator;
  /* Holds the instance, its variables and its outputs until destroy. Aligned to the model's alignment. */
  void* state;
  size_t state_bytes;
  /* Used only during a call, so instances that never run at the same time can share it. Aligned likewise. */
  void* scratch;
  size_t scratch_bytes;
  ingot_parallel parallel;
  ingot_cancel cancel;
  ingot_clock clock;
  /* Mixed into the seeds of the graph's random ops. */
  uint64_t seed;
  /* For a library compiled with --weights-file: all of that file, aligned to 64, and unchanged until destroy. */
  const void* weights;
  size_t weights_bytes;
} ingot_options;

#define INGOT_OPTIONS_INIT \
  {sizeof(ingot_options), {NULL, NULL, NULL}, NULL, 0, NULL, 0, {NULL, NULL, 0}, {NULL, NULL}, {NULL, NULL}, 0, NULL, 0}

/* ---- The descriptor: a model as data, for programs that pick one at run time ---- */

typedef struct ingot_instance ingot_instance;

typedef struct ingot_axis {
  const char* name; /* of a free size, or "" */
  int32_t fixed;    /* -1 if the size is free */
  int32_t bound;    /* the largest size, or -1 if there is none */
  /* The first input and axis whose size this one always equals, or -1 and -1. */
  int32_t same_input;
  int32_t same_axis;
} ingot_axis;

typedef struct ingot_port {
  const char* name; /* as given to `ingot compile` */
  const ingot_axis* axes;
  int32_t rank;
  ingot_type type;
} ingot_port;

/* One run function. A model has one for each signature. */
typedef struct ingot_entry {
  const char* name;
  const ingot_port* inputs;
  const ingot_port* outputs;
  int32_t input_count;
  int32_t output_count;
} ingot_entry;

/* An integer `q` of a quantised input or output stands for the real number `scale * (q - zero_point)`. */
typedef struct ingot_quantization {
  float scale; /* 0 if it is not quantised */
  int32_t zero_point;
} ingot_quantization;

/* One for each of an entry's inputs, and one for each of its outputs. */
typedef struct ingot_entry_quantization {
  const ingot_quantization* inputs;
  const ingot_quantization* outputs;
} ingot_entry_quantization;

typedef struct ingot_kernel {
  const char* name;
  const char* nodes; /* the graph nodes that it computes, one a line */
} ingot_kernel;

/* A kernel's totals since create or reset. */
typedef struct ingot_timer {
  uint64_t calls;
  uint64_t time; /* in the unit of ingot_options.clock */
  uint64_t flops;
} ingot_timer;

/* The functions are those of the model's own header, which describes them. */
typedef struct ingot_model {
  size_t size; /* sizeof(ingot_model) when the library was made */
  int32_t api_version;
  int32_t entry_count;
  const char* name;
  const ingot_entry* entries;

  size_t alignment;
  size_t weight_bytes;
  size_t state_bytes;   /* the least that create accepts */
  size_t scratch_bytes; /* 0 unless `is_bounded` */
  int32_t is_bounded;   /* whether buffers of those two sizes serve every call, with no allocator */

  int32_t kernel_count; /* 0 unless compiled with --profile */
  const ingot_kernel* kernels;

  ingot_status (*create)(const ingot_options* options, ingot_instance** instance);
  void (*destroy)(ingot_instance* instance);
  ingot_status (*run)(ingot_instance* instance, int32_t entry, const ingot_input* inputs, ingot_output* outputs);
  ingot_status (*reserve)(ingot_instance* instance, int32_t entry, const ingot_input* inputs);
  void (*reset)(ingot_instance* instance);
  const char* (*message)(const ingot_instance* instance);
  size_t (*snapshot_bytes)(const ingot_instance* instance);
  ingot_status (*save)(ingot_instance* instance, void* snapshot, size_t bytes);
  ingot_status (*restore)(ingot_instance* instance, const void* snapshot, size_t bytes);
  size_t (*dynamic_bytes)(const ingot_instance* instance);
  const ingot_timer* (*timers)(const ingot_instance* instance); /* one for each of `kernels` */
  /* One for each entry, or null if no input or output is quantised. */
  const ingot_entry_quantization* quantization;

  /* The numeric variables of fixed shape that the library writes. Each `name` is a checkpoint key. */
  const ingot_port* variables;
  size_t variable_count;
  ingot_status (*read_variable)(ingot_instance* instance, const char* key, void* elements, size_t bytes);
  ingot_status (*write_variable)(ingot_instance* instance, const char* key, const void* elements, size_t bytes);
} ingot_model;

/* ---- Custom ops: the functions that --custom-op names ---- */

typedef struct ingot_tensor {
  void* data;
  const int64_t* shape;
  int32_t rank;
  ingot_type type;
} ingot_tensor;

typedef struct ingot_custom_call {
  size_t size; /* sizeof(ingot_custom_call) when the library was made */
  const char* node;
  const ingot_tensor* inputs; /* only to be read */
  /* Their shapes and memory are set: fill in every element. The bytes of strings are copied after the return. */
  const ingot_tensor* outputs;
  int32_t input_count;
  int32_t output_count;
  /* To say why it failed, the function may point this at text that outlives its return. */
  const char* message;
} ingot_custom_call;

/* Any status but INGOT_OK fails the call with INGOT_FAILED. */
typedef ingot_status ingot_custom_op(ingot_custom_call* call);

/* ---- Helpers. They are compiled into the program that uses them, not into a library. ---- */

static inline const char* ingot_status_text(ingot_status status) {
  switch (status) {
    case INGOT_OK: return "ok";
    case INGOT_INVALID_ARGUMENT: return "invalid argument";
    case INGOT_INVALID_SHAPE: return "invalid shape";
    case INGOT_FAILED: return "failed";
    case INGOT_OUT_OF_MEMORY: return "out of memory";
    case INGOT_CANCELLED: return "cancelled";
    case INGOT_UNSUPPORTED_CPU: return "this processor is older than the library was compiled for";
    case INGOT_BUFFER_TOO_SMALL: return "buffer too small";
    case INGOT_INVALID_SNAPSHOT: return "invalid snapshot";
    case INGOT_INVALID_WEIGHTS: return "the weights are missing, damaged, or made for another library";
    default: return "unknown status";
  }
}

/* The bytes of one element. */
static inline size_t ingot_type_bytes(ingot_type type) {
  switch (type) {
    case INGOT_BOOL:
    case INGOT_INT8:
    case INGOT_UINT8: return 1;
    case INGOT_INT16:
    case INGOT_UINT16:
    case INGOT_FLOAT16:
    case INGOT_BFLOAT16: return 2;
    case INGOT_INT32:
    case INGOT_UINT32:
    case INGOT_FLOAT32: return 4;
    case INGOT_STRING: return sizeof(ingot_string);
    default: return 8;
  }
}

#if __STDC_HOSTED__ && !defined(INGOT_NO_HEAP)

/* C99 has no aligned allocation, so what malloc returned is kept just before the aligned memory. */
static inline void* ingot_heap_allocate(void* user, size_t bytes, size_t alignment) {
  const size_t extra = alignment + sizeof(void*);
  char* block = bytes <= SIZE_MAX - extra ? (char*)malloc(bytes + extra) : NULL;
  void* memory;
  (void)user;
  if (block == NULL) return NULL;
  memory = block + extra - (uintptr_t)(block + extra) % alignment;
  ((void**)memory)[-1] = block;
  return memory;
}

static inline void ingot_heap_release(void* user, void* memory, size_t bytes) {
  (void)user;
  (void)bytes;
  free(((void**)memory)[-1]);
}

/* Options that take all memory from malloc. */
static inline ingot_options ingot_heap_options(void) {
  ingot_options options = INGOT_OPTIONS_INIT;
  options.allocator.allocate = ingot_heap_allocate;
  options.allocator.release = ingot_heap_release;
  return options;
}

#endif

#ifdef __cplusplus
}
#endif

#endif

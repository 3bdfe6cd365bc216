/* Makes the calls of calls.h in static buffers, and prints numbers for measure.py: for each output of each call its
 * sizes and bytes, and at the end the deepest use of the stack and the last call's ticks. */
#include "board.h"
#include "calls.h"

#ifndef BARE_METAL
#include <stdio.h>
void board_print(const char* text) { fputs(text, stdout); }
#endif

#if defined(BARE_METAL) && defined(__arm__)
/* SysTick's control, reload and current value. It counts down from 2^24, by the processor's clock. */
#define SYSTICK ((volatile uint32_t*)0xe000e010)
enum { kCountCycles = 5, kHasWrapped = 1 << 16, kMostTicks = 0xffffff };

static uint32_t start_ticks(void) {
  SYSTICK[1] = kMostTicks;
  SYSTICK[2] = 0;
  SYSTICK[0] = kCountCycles;
  return kMostTicks + 1;
}

static uint32_t ticks_since(uint32_t start) {
  const uint32_t now = SYSTICK[2];
  return SYSTICK[0] & kHasWrapped ? 0 : (start - now) & kMostTicks;
}
#elif defined(BARE_METAL)
static uint32_t start_ticks(void) {
  uint32_t count;
  __asm__ volatile(".option push\n.option arch, +zicsr\ncsrr %0, minstret\n.option pop" : "=r"(count));
  return count;
}

static uint32_t ticks_since(uint32_t start) { return start_ticks() - start; }
#else
static uint32_t start_ticks(void) { return 0; }
static uint32_t ticks_since(uint32_t start) { return start; }
#endif

enum { kWatchedStack = 32768, kPaint = 0xa5 };

static _Alignas(ALIGNMENT) char state[STATE_BYTES];
static _Alignas(ALIGNMENT) char scratch[SCRATCH_BYTES + !SCRATCH_BYTES];
static ingot_output outputs[OUTPUT_COUNT];
static uintptr_t stack_bottom;

static void print(uint32_t number) {
  board_print_number(number);
  board_print("\n");
}

/* Its frame is where the library's frames will be. */
__attribute__((noinline)) static void paint_stack(void) {
  volatile uint8_t area[kWatchedStack];
  for (int i = 0; i < kWatchedStack; ++i) area[i] = kPaint;
  stack_bottom = (uintptr_t)area;
}

static inline __attribute__((always_inline)) uint32_t used_stack(void) {
  uint32_t untouched = 0;
  while (untouched < kWatchedStack && ((const volatile uint8_t*)stack_bottom)[untouched] == kPaint) ++untouched;
  return kWatchedStack - untouched;
}

static void print_output(const ingot_port* port, const ingot_output* output) {
  size_t bytes = ingot_type_bytes(port->type);
  for (int axis = 0; axis < port->rank; ++axis) {
    print((uint32_t)output->shape[axis]);
    bytes *= (size_t)output->shape[axis];
  }
  for (size_t i = 0; i < bytes; ++i) print(((const uint8_t*)output->data)[i]);
}

int main(void) {
  const ingot_model* model = DESCRIPTOR();
  ingot_options options = INGOT_OPTIONS_INIT;
  options.state = state;
  options.state_bytes = STATE_BYTES;
  options.scratch = scratch;
  options.scratch_bytes = SCRATCH_BYTES;
  ingot_instance* instance;
  ingot_status status = model->create(&options, &instance);
  uint32_t deepest = 0, ticks = 0;
  for (int call = 0; call < CALL_COUNT && status == INGOT_OK; ++call) {
    paint_stack();
    const uint32_t start = start_ticks();
    status = model->run(instance, 0, calls[call], outputs);
    ticks = ticks_since(start);
    const uint32_t used = used_stack();
    if (used > deepest) deepest = used;
    for (int i = 0; i < OUTPUT_COUNT && status == INGOT_OK; ++i)
      print_output(&model->entries[0].outputs[i], &outputs[i]);
  }
  if (status != INGOT_OK) {
    board_print(*model->message(instance) != '\0' ? model->message(instance) : ingot_status_text(status));
    return 1;
  }
  print(deepest);
  print(ticks);
  return 0;
}

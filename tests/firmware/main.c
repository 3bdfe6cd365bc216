/* Makes the calls of calls.h in static buffers, and prints numbers for measure.py: for each output of each call its
 * sizes and bytes, and at the end the deepest use of the stack. */
#include "board.h"
#include "calls.h"

#ifndef BARE_METAL
#include <stdio.h>
void board_print(const char* text) { fputs(text, stdout); }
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
  uint32_t deepest = 0;
  for (int call = 0; call < CALL_COUNT && status == INGOT_OK; ++call) {
    paint_stack();
    status = model->run(instance, 0, calls[call], outputs);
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
  return 0;
}

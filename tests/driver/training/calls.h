/* Seeded calls of any model whose inputs are float32, or int32 indices below 2. */
#pragma once

#include "../../backend/programs/check.h"
#include "model.h"

enum { kMostPorts = 4, kMostElements = 4096 };

typedef struct Call {
  ingot_input inputs[kMostPorts];
  ingot_output outputs[kMostPorts];
  union {
    float real;
    int32_t whole;
  } elements[kMostPorts][kMostElements];
} Call;

static uint32_t next_number(void) {
  static uint32_t state = 1;
  state = state * 1664525u + 1013904223u;
  return state >> 8;
}

/* Each free size is from 1 to its bound or, if it has none, is `unbounded`. */
static void draw_inputs(Call* call, int64_t unbounded) {
  const ingot_entry* entry = &model_descriptor()->entries[0];
  for (int32_t n = 0; n < entry->input_count; ++n) {
    const ingot_port* port = &entry->inputs[n];
    int64_t count = 1;
    for (int32_t k = 0; k < port->rank; ++k) {
      const ingot_axis* axis = &port->axes[k];
      int64_t size = axis->fixed >= 0 ? axis->fixed : axis->bound > 0 ? 1 + next_number() % axis->bound : unbounded;
      if (axis->same_input >= 0 && axis->same_input < n) size = call->inputs[axis->same_input].shape[axis->same_axis];
      count *= call->inputs[n].shape[k] = size;
    }
    CHECK(count <= kMostElements);
    for (int64_t i = 0; i < count; ++i) {
      if (port->type == INGOT_INT32) {
        call->elements[n][i].whole = (int32_t)(next_number() % 2);
      } else {
        call->elements[n][i].real = (float)(next_number() % 200) / 100 - 1;
      }
    }
    call->inputs[n].data = call->elements[n];
  }
}

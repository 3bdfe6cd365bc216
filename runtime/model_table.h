// The constant table through which the runtime knows its model. A library is optimised together with its table, so
// the code for what a model lacks (strings, messages, a choice of CPUs) goes away.
// compiler/backend/common/tables.cpp fills these structs in, field by field.
#pragma once

#include <stddef.h>
#include <stdint.h>

#define INGOT_NO_HEAP
#include "ingot.h"

namespace ingot::rt::core {

// The room for an Instance, which starts the state buffer.
constexpr size_t instance_bytes(size_t pointer_bytes) { return pointer_bytes == 8 ? 352 : 208; }

constexpr size_t kOutputAlignment = 16;
// The room for the header of each record in the undo log.
constexpr size_t kUndoRecordBytes = 32;

using PlanFunction = int64_t (*)(void* context, int64_t* output_bytes);
using RunFunction = int32_t (*)(void* context, uint8_t* scratch);

struct EntryCode {
  PlanFunction plan;
  // One for each CPU.
  const RunFunction* runs;
  // What reserve adds to the planned scratch.
  size_t dynamic_scratch_bytes;
};

struct StateInfo {
  // In the weights, or 0 for zeros.
  size_t initial_offset;
  size_t initial_bytes;
  // Its place in the state buffer.
  size_t offset;
  size_t capacity;
  // Of its second copy, or 0; see undo_log.h.
  size_t spare_offset;
  int32_t grows;
  int32_t is_random;
  // Null unless the descriptor lists it as a variable.
  const char* key;
};

struct Model {
  const ingot_entry* entries;
  const EntryCode* code;
  const StateInfo* states;
  // What the code for each CPU needs, as `can_run` takes it. The best comes last.
  const int32_t* cpu_levels;
  const uint8_t* weights;

  size_t alignment;
  size_t state_bytes;
  size_t max_dynamic_bytes;
  // Offsets in the state buffer. `ports` is a 64-bit word for each output, then one for each input.
  // The outputs have all the rest. `undo_offset` is 0 if no write ever has to be undone.
  size_t state_records_offset;
  size_t undo_offset;
  size_t ports_offset;
  size_t timers_offset;
  size_t message_offset;
  size_t outputs_offset;

  int32_t entry_count;
  int32_t state_count;
  int32_t cpu_count;
  int32_t timer_count;
  int32_t most_outputs;
  int32_t message_bytes;
  int32_t has_string_ports;
  int32_t takes_scratch;
  int32_t has_growing_state;
  int32_t is_bounded;
  int32_t sets_float_mode;
  // Of the states' names, types and shapes.
  uint32_t state_fingerprint;
  // Not 0 if the weights are in a file, whose header must have this number; see weights_file.h.
  uint32_t code_id_low;
  uint32_t code_id_high;
};

}  // namespace ingot::rt::core

// Takes back a call's changes to the state if the call runs out of memory, or of room for an output.
//
// The compiler finds the writes that such a failure can still follow; see compiler/lowering/entry/state_writes.h.
// One that replaces a whole variable goes to the variable's spare copy, and is undone by switching back. One that
// changes a part first logs the bytes that it will overwrite.
#pragma once

#include "runtime/instance.h"

namespace ingot::rt::core {
namespace {

// In the scratch, followed by the old bytes.
struct UndoRecord {
  const UndoRecord* previous;
  size_t state;
  size_t offset;
  size_t bytes;
};
static_assert(sizeof(UndoRecord) <= kUndoRecordBytes);

// A state as the call found it.
struct StateAtStart {
  uint8_t* data;
  size_t size;
  // The scratch that its records take. Once that passes `size`, one record has all of the state.
  size_t logged;
};

// In the state buffer, followed by a StateAtStart for each state.
struct UndoLog {
  const UndoRecord* last;
  size_t bytes;
};

inline bool has_undo_log() { return model().undo_offset != 0; }
inline UndoLog& undo_log_of(Instance& self) { return *part_at<UndoLog>(self, model().undo_offset); }
inline StateAtStart& state_at_start(Instance& self, size_t index) {
  return part_at<StateAtStart>(self, model().undo_offset + sizeof(UndoLog))[index];
}

inline void begin_undo_log(Instance& self) {
  undo_log_of(self) = {};
  for (int32_t index = 0; index < model().state_count; ++index) {
    const State& state = states_of(self)[index];
    state_at_start(self, index) = {state.data, static_cast<size_t>(state.size), 0};
  }
}

// Returns the memory that takes all of a variable's new value.
inline uint8_t* switch_to_spare(Instance& self, size_t index) {
  const StateInfo& info = model().states[index];
  State& state = states_of(self)[index];
  if (state.data == state_at_start(self, index).data) {
    uint8_t* first = part_at<uint8_t>(self, info.offset);
    state.data = state.data == first ? part_at<uint8_t>(self, info.spare_offset) : first;
  }
  return state.data;
}

// Context::log_state.
inline bool log_state(Context* context, State* state, int64_t offset, int64_t count) {
  Instance& self = instance_of(context);
  const auto index = static_cast<size_t>(state - states_of(self));
  StateAtStart& start = state_at_start(self, index);
  const bool has_switched = !model().states[index].grows && state->data != start.data;
  auto first = static_cast<size_t>(offset);
  // What lies past the old end goes when the size is put back.
  if (has_switched || start.logged > start.size || first >= start.size || count <= 0) return true;
  size_t bytes = static_cast<uint64_t>(count) < start.size - first ? static_cast<size_t>(count) : start.size - first;
  const auto room = [&] { return round_up(kUndoRecordBytes + bytes, model().alignment); };
  if (start.logged + room() > start.size) {
    first = 0;
    bytes = start.size;
  }
  auto* record = static_cast<UndoRecord*>(take_scratch(context, static_cast<int64_t>(room())));
  if (record == nullptr) return false;
  UndoLog& log = undo_log_of(self);
  *record = {log.last, index, first, bytes};
  __builtin_memcpy(record + 1, state->data + first, bytes);
  log = {record, log.bytes + room()};
  start.logged += room();
  return true;
}

inline void undo_call(Instance& self) {
  for (int32_t index = 0; index < model().state_count; ++index) {
    State& state = states_of(self)[index];
    state.size = static_cast<int64_t>(state_at_start(self, index).size);
    // A state that grows may have moved, and keeps its new memory.
    if (!model().states[index].grows) state.data = state_at_start(self, index).data;
  }
  for (const UndoRecord* record = undo_log_of(self).last; record != nullptr; record = record->previous) {
    __builtin_memcpy(states_of(self)[record->state].data + record->offset, record + 1, record->bytes);
  }
}

}  // namespace
}  // namespace ingot::rt::core

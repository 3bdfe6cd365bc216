// The functions of a library's API. NAME_create and the others are one-line wrappers around these.
#pragma once

#include "runtime/instance.h"
#include "runtime/ports.h"
#include "runtime/processor.h"
#include "runtime/snapshot.h"
#include "runtime/undo_log.h"
#include "runtime/variable_access.h"
#include "runtime/weights_file.h"

namespace ingot::rt::core {
namespace {

// The last of the library's CPUs that this processor can run, or -1.
inline int32_t choose_cpu() {
  const int32_t abilities = processor_abilities();
  int32_t cpu = model().cpu_count - 1;
  while (cpu >= 0 && !can_run(abilities, model().cpu_levels[cpu])) --cpu;
  return cpu;
}

// Checks the inputs and makes room for the scratch, of which the rest is left for take_scratch.
inline ingot_status prepare(Instance& self, int32_t entry, const ingot_input* inputs, bool is_reserve) {
  clear_message(self);
  if (entry < 0 || entry >= model().entry_count) {
    return fail_with(self, INGOT_INVALID_ARGUMENT, "there is no entry {}", entry);
  }
  self.entry = &model().entries[entry];
  self.given_inputs = inputs;
  if (inputs == nullptr && self.entry->input_count > 0) return fail_with(self, INGOT_INVALID_ARGUMENT, "no inputs");
  if (const ingot_status status = check_inputs(self, !is_reserve)) return status;

  const EntryCode& code = model().code[entry];
  const int64_t planned = round_up(code.plan(&self, planned_output_bytes(self)), model().alignment);
  const int64_t bytes = planned + (is_reserve ? static_cast<int64_t>(code.dynamic_scratch_bytes) : 0);
  if (!make_room(self, self.scratch, bytes)) {
    return fail_with(self, INGOT_OUT_OF_MEMORY, "out of memory: the call needs {} bytes of scratch", bytes);
  }
  self.unused_scratch = {self.scratch.data + planned, self.scratch.capacity - static_cast<size_t>(planned)};
  return INGOT_OK;
}

inline ingot_status run_code(Instance& self, int32_t entry) {
  const RunFunction run = model().code[entry].runs[model().cpu_count > 1 ? self.cpu : 0];
  if (!model().sets_float_mode) return run(&self, self.scratch.data);
  const CallMode mode;
  return run(&self, self.scratch.data);
}

inline ingot_status run_prepared(Instance& self, int32_t entry) {
  const int64_t planned = self.unused_scratch.data - self.scratch.data;
  if (model().takes_scratch) {
    self.taken = 0;
    self.context.strings = self.context.temporaries = {};
  }
  if (has_undo_log()) begin_undo_log(self);
  Block unwanted = self.outputs;
  ingot_status status = claim_outputs(self, false);
  if (status == INGOT_OK && model().has_string_ports) status = take_string_inputs(self);
  if (status == INGOT_OK) status = run_code(self, entry);
  if (status == INGOT_OK) status = claim_outputs(self, true);
  if (status == INGOT_OK) deliver_outputs(self);
  if (has_undo_log() && (status == INGOT_OUT_OF_MEMORY || status == INGOT_BUFFER_TOO_SMALL)) undo_call(self);
  if (self.outputs.data != unwanted.data) {
    // A failed call keeps the old outputs, since a second try may need them as inputs.
    if (status != INGOT_OK) {
      const Block claimed = self.outputs;
      self.outputs = unwanted;
      unwanted = claimed;
    }
    release_block(self, unwanted);
  }
  if (!model().takes_scratch) return status;
  note_dynamic_bytes(self, self.taken - (has_undo_log() ? undo_log_of(self).bytes : 0));
  if (self.chunks != nullptr) {
    release_chunks(self);
    // So that the next such call allocates nothing. If this fails, that call takes chunks again.
    if (status == INGOT_OK) make_room(self, self.scratch, planned + static_cast<int64_t>(self.taken));
  }
  return status;
}

INGOT_API void ingot_api_reset(ingot_instance* instance) {
  if (instance == nullptr) return;
  Instance& self = instance_of(instance);
  clear_message(self);
  __builtin_memset(timers_of(self), 0, model().timer_count * sizeof(ingot_timer));
  for (int32_t index = 0; index < model().state_count; ++index) {
    const StateInfo& info = model().states[index];
    State& state = states_of(self)[index];
    state.size = static_cast<int64_t>(info.initial_bytes);
    if (info.initial_offset != 0) {
      __builtin_memcpy(state.data, weights_of(self) + info.initial_offset, info.initial_bytes);
    } else {
      __builtin_memset(state.data, 0, info.initial_bytes);
    }
    if (info.is_random) {
      // An odd factor spreads small seeds over all the bits, and keeps different ones different.
      uint64_t seed = 0;
      __builtin_memcpy(&seed, state.data, sizeof seed);
      seed ^= self.options.seed * 0x9e3779b97f4a7c15;
      __builtin_memcpy(state.data, &seed, sizeof seed);
    }
  }
}

// The options of a program that was built with the first release's header end here.
constexpr size_t kFirstOptionsBytes = offsetof(ingot_options, weights);

// Null if the library's weights are in a file, and the options do not hold that.
inline const uint8_t* find_weights(const ingot_options& options) {
  const uint64_t code_id = uint64_t{model().code_id_high} << 32 | model().code_id_low;
  if (code_id == 0) return model().weights;
  if (options.size < sizeof options || !is_aligned(options.weights, alignof(WeightsHeader))) return nullptr;
  return checked_weights(options.weights, options.weights_bytes, code_id);
}

INGOT_API ingot_status ingot_api_create(const ingot_options* options, ingot_instance** instance) {
  if (instance == nullptr) return INGOT_INVALID_ARGUMENT;
  *instance = nullptr;
  if (options == nullptr || options->size < kFirstOptionsBytes || !is_aligned(options->state, model().alignment) ||
      !is_aligned(options->scratch, model().alignment)) {
    return INGOT_INVALID_ARGUMENT;
  }
  const int32_t cpu = choose_cpu();
  if (cpu < 0) return INGOT_UNSUPPORTED_CPU;
  const uint8_t* weights = find_weights(*options);
  if (weights == nullptr) return INGOT_INVALID_WEIGHTS;
  const size_t state_bytes = options->state != nullptr ? options->state_bytes : model().state_bytes;
  if (state_bytes < model().state_bytes) return INGOT_OUT_OF_MEMORY;
  void* memory = options->state != nullptr ? options->state : allocate(options->allocator, state_bytes);
  if (memory == nullptr) return INGOT_OUT_OF_MEMORY;

  __builtin_memset(memory, 0, sizeof(Instance));
  Instance& self = instance_of(memory);
  self.options = {options->allocator, options->state,  state_bytes,    options->scratch,
                  options->parallel,  options->cancel, options->clock, options->seed};
  self.cpu = static_cast<size_t>(cpu);
  if (model().takes_scratch) self.context.take = take_scratch;
  if (model().has_growing_state) self.context.reserve_state = reserve_state;
  if (has_undo_log()) self.context.log_state = log_state;
  self.context.string_base = weights;
  self.context.message = part_at<char>(self, model().message_offset);
  self.context.message_capacity = model().message_bytes;
  // Even an empty block has an address, since null means that memory ran out.
  self.scratch = options->scratch != nullptr ? Block{static_cast<uint8_t*>(options->scratch), options->scratch_bytes}
                                             : Block{static_cast<uint8_t*>(memory), 0};
  self.outputs = {part_at<uint8_t>(self, model().outputs_offset), state_bytes - model().outputs_offset};
  for (int32_t index = 0; index < model().state_count; ++index) {
    const StateInfo& info = model().states[index];
    states_of(self)[index] = {part_at<uint8_t>(self, info.offset), 0, static_cast<int64_t>(info.capacity)};
  }
  *instance = static_cast<ingot_instance*>(memory);
  ingot_api_reset(*instance);
  return INGOT_OK;
}

INGOT_API void ingot_api_destroy(ingot_instance* instance) {
  if (instance == nullptr) return;
  Instance& self = instance_of(instance);
  for (int32_t index = 0; model().has_growing_state && index < model().state_count; ++index) {
    const State& state = states_of(self)[index];
    release_block(self, {state.data, static_cast<size_t>(state.capacity)});
  }
  release_block(self, self.scratch);
  release_block(self, self.outputs);
  if (self.options.state == nullptr) release(self.options.allocator, &self, self.options.state_bytes);
}

INGOT_API ingot_status ingot_api_run(ingot_instance* instance, int32_t entry, const ingot_input* inputs,
                                     ingot_output* outputs) {
  if (instance == nullptr) return INGOT_INVALID_ARGUMENT;
  Instance& self = instance_of(instance);
  if (outputs == nullptr) return fail_with(self, INGOT_INVALID_ARGUMENT, "no outputs");
  self.entry = nullptr;
  self.given_outputs = outputs;
  ingot_status status = prepare(self, entry, inputs, false);
  if (status == INGOT_OK) status = run_prepared(self, entry);
  if (status != INGOT_OK && self.entry != nullptr) {
    for (int32_t index = 0; index < self.entry->output_count; ++index) outputs[index].data = nullptr;
  }
  return status;
}

INGOT_API ingot_status ingot_api_reserve(ingot_instance* instance, int32_t entry, const ingot_input* inputs) {
  if (instance == nullptr) return INGOT_INVALID_ARGUMENT;
  Instance& self = instance_of(instance);
  if (const ingot_status status = prepare(self, entry, inputs, true)) return status;
  int64_t bytes = 0;
  bool is_dynamic = false;
  for (int32_t index = 0; index < self.entry->output_count; ++index) {
    const int64_t planned = planned_output_bytes(self)[index];
    if (planned < 0 || holds_strings(self.entry->outputs[index])) {
      is_dynamic = true;
    } else {
      bytes += round_up(planned, kOutputAlignment);
    }
  }
  if (is_dynamic) bytes += static_cast<int64_t>(model().max_dynamic_bytes);
  // A bounded model's outputs have their room from the start.
  if (model().is_bounded || make_room(self, self.outputs, bytes)) return INGOT_OK;
  return fail_with(self, INGOT_OUT_OF_MEMORY, "out of memory: the outputs need {} bytes", bytes);
}

INGOT_API const char* ingot_api_message(const ingot_instance* instance) {
  return instance != nullptr ? instance_of(instance).context.message : "";
}

INGOT_API size_t ingot_api_dynamic_bytes(const ingot_instance* instance) {
  return instance != nullptr ? instance_of(instance).most_dynamic_bytes : 0;
}

INGOT_API const ingot_timer* ingot_api_timers(const ingot_instance* instance) {
  return instance != nullptr ? timers_of(instance_of(instance)) : nullptr;
}

}  // namespace
}  // namespace ingot::rt::core

// The way in and out of a call: checks on the caller's inputs, and the copies of its outputs.
#pragma once

#include "runtime/instance.h"

namespace ingot::rt::core {
namespace {

inline bool holds_strings(const ingot_port& port) { return model().has_string_ports && port.type == INGOT_STRING; }

// Of the elements as the caller holds them.
inline int64_t bytes_of(const ingot_port& port, const int64_t* shape) {
  int64_t bytes = holds_strings(port) ? sizeof(ingot_string) : element_size(static_cast<Type>(port.type));
  for (int32_t axis = 0; axis < port.rank; ++axis) bytes = multiply_sizes(bytes, shape[axis]);
  return bytes;
}

inline size_t string_count(const ingot_port& port, const int64_t* shape) {
  return static_cast<size_t>(bytes_of(port, shape)) / sizeof(ingot_string);
}

inline bool is_aligned_for(const ingot_port& port, const void* data) {
  if (holds_strings(port)) return is_aligned(data, alignof(ingot_string));
  return is_aligned(data, port.type == INGOT_COMPLEX64 ? 4 : element_size(static_cast<Type>(port.type)));
}

template <typename... Numbers>
__attribute__((always_inline)) inline ingot_status fail_input(Instance& self, ingot_status status,
                                                              const ingot_port& port, const char* format,
                                                              Numbers... numbers) {
  return fail_about(self, status, "input '", port.name, format, numbers...);
}

inline ingot_status check_shape(Instance& self, const ingot_port& port, const int64_t* shape) {
  for (int32_t index = 0; index < port.rank; ++index) {
    const ingot_axis& axis = port.axes[index];
    const int64_t size = shape[index];
    if (axis.fixed >= 0) {
      if (size == axis.fixed) continue;
      return fail_input(self, INGOT_INVALID_SHAPE, port, "': axis {} has size {}, but must have {}", index, size,
                        axis.fixed);
    }
    const int32_t bound = axis.bound >= 0 ? axis.bound : INT32_MAX;
    if (size < 0 || size > bound) {
      return fail_input(self, INGOT_INVALID_SHAPE, port, "': axis {} has size {}, but must have from 0 to {}", index,
                        size, bound);
    }
    const int64_t same = axis.same_input >= 0 ? self.given_inputs[axis.same_input].shape[axis.same_axis] : size;
    if (size != same) {
      fail_input(self, INGOT_INVALID_SHAPE, port, "': axis {} has size {}, but an earlier axis gave {} to ", index,
                 size, same);
      if (model().message_bytes > 1) say(self.context, axis.name);
      return INGOT_INVALID_SHAPE;
    }
  }
  return INGOT_OK;
}

inline ingot_status check_inputs(Instance& self, bool with_data) {
  for (int32_t index = 0; index < self.entry->input_count; ++index) {
    const ingot_port& port = self.entry->inputs[index];
    const ingot_input& input = self.given_inputs[index];
    if (const ingot_status status = check_shape(self, port, input.shape)) return status;
    const int64_t bytes = bytes_of(port, input.shape);
    if (bytes >= kTooLarge) return fail_input(self, INGOT_INVALID_SHAPE, port, "' is too large");
    if (with_data && bytes > 0 && (input.data == nullptr || !is_aligned_for(port, input.data))) {
      return fail_input(self, INGOT_INVALID_ARGUMENT, port, "': its data is null or misaligned");
    }
  }
  return INGOT_OK;
}

inline ingot_status copy_strings_in(Instance& self, const ingot_string* strings, size_t count, String* handles) {
  for (size_t i = 0; i < count; ++i) {
    if (strings[i].size > INT32_MAX || (strings[i].data == nullptr && strings[i].size > 0)) {
      return fail_with(self, INGOT_INVALID_ARGUMENT, "string {} is null or too long", i);
    }
    const auto size = static_cast<int64_t>(strings[i].size);
    char* bytes = new_string(self.context, handles[i], size);
    if (bytes == nullptr) return fail_with(self, INGOT_OUT_OF_MEMORY, "out of memory for strings");
    copy_bytes(bytes, strings[i].data, size);
  }
  return INGOT_OK;
}

inline ingot_status take_string_inputs(Instance& self) {
  for (int32_t index = 0; index < self.entry->input_count; ++index) {
    const ingot_port& port = self.entry->inputs[index];
    if (!holds_strings(port)) continue;
    const ingot_input& input = self.given_inputs[index];
    const size_t count = string_count(port, input.shape);
    auto* handles = static_cast<String*>(take_scratch(&self.context, static_cast<int64_t>(count) * sizeof(String)));
    if (handles == nullptr) return fail_input(self, INGOT_OUT_OF_MEMORY, port, "': out of memory");
    string_inputs(self)[index] = to_word(handles);
    const auto* strings = static_cast<const ingot_string*>(input.data);
    if (const ingot_status status = copy_strings_in(self, strings, count, handles)) return status;
  }
  return INGOT_OK;
}

inline ingot_status check_buffer(Instance& self, int32_t index, int64_t bytes) {
  const ingot_port& port = self.entry->outputs[index];
  const ingot_output& output = self.given_outputs[index];
  if (output.buffer == nullptr) return INGOT_OK;
  if (!is_aligned_for(port, output.buffer)) {
    return fail_about(self, INGOT_INVALID_ARGUMENT, "output '", port.name, "': its buffer is misaligned");
  }
  if (bytes <= 0 || static_cast<uint64_t>(bytes) <= output.buffer_bytes) return INGOT_OK;
  return fail_about(self, INGOT_BUFFER_TOO_SMALL, "output '", port.name, "' needs {} bytes, but its buffer has {}",
                    bytes, output.buffer_bytes);
}

// Strings go out as their ingot_strings, and then the bytes of each and a zero.
inline int64_t output_bytes(Instance& self, const ingot_port& port, const ingot_output& output) {
  int64_t bytes = bytes_of(port, output.shape);
  if (!holds_strings(port)) return bytes;
  const auto* handles = static_cast<const String*>(output.data);
  for (size_t i = 0, count = string_count(port, output.shape); i < count && bytes < kTooLarge; ++i) {
    bytes += text_of(self.context, handles[i]).size + 1;
  }
  return bytes;
}

inline void copy_strings_out(Instance& self, const String* handles, size_t count, ingot_string* strings) {
  auto* bytes = reinterpret_cast<char*>(strings + count);
  for (size_t i = 0; i < count; ++i) {
    const Text text = text_of(self.context, handles[i]);
    strings[i] = {bytes, static_cast<size_t>(text.size)};
    copy_bytes(bytes, text.data, text.size);
    bytes += text.size;
    *bytes++ = '\0';
  }
}

// Checks the caller's buffers, and takes memory for the other outputs. Until generated code has given the sizes that
// depend on data, it takes none if there are any. The last call's outputs may be this one's inputs, so their block is
// not released here.
inline ingot_status claim_outputs(Instance& self, bool has_sizes) {
  const ingot_entry& entry = *self.entry;
  int64_t* bytes = planned_output_bytes(self);
  int64_t own_bytes = 0;
  int64_t dynamic_bytes = 0;
  bool is_complete = true;
  for (int32_t index = 0; index < entry.output_count; ++index) {
    const ingot_output& output = self.given_outputs[index];
    if (bytes[index] < 0 && has_sizes) {
      bytes[index] = output_bytes(self, entry.outputs[index], output);
      dynamic_bytes += round_up(bytes[index], kOutputAlignment);
    }
    is_complete &= bytes[index] >= 0;
    if (const ingot_status status = check_buffer(self, index, bytes[index])) return status;
    if (output.buffer == nullptr) own_bytes += round_up(bytes[index], kOutputAlignment);
  }
  if (is_complete && own_bytes > static_cast<int64_t>(self.outputs.capacity)) {
    uint8_t* memory =
        own_bytes < kTooLarge ? allocate(self.options.allocator, static_cast<size_t>(own_bytes)) : nullptr;
    if (memory == nullptr) {
      return fail_with(self, INGOT_OUT_OF_MEMORY, "out of memory: the outputs need {} bytes", own_bytes);
    }
    self.outputs = {memory, static_cast<size_t>(own_bytes)};
  }
  note_dynamic_bytes(self, static_cast<size_t>(dynamic_bytes));
  return INGOT_OK;
}

// Generated code has left each output's `data` in memory that does not outlast the call. The inputs are dead by
// now, which is why they may be the last call's outputs.
inline void deliver_outputs(Instance& self) {
  const ingot_entry& entry = *self.entry;
  const int64_t* bytes = planned_output_bytes(self);
  uint8_t* next = self.outputs.data;
  for (int32_t index = 0; index < entry.output_count; ++index) {
    const ingot_port& port = entry.outputs[index];
    ingot_output& output = self.given_outputs[index];
    void* to = output.buffer;
    if (to == nullptr) {
      to = next;
      next += round_up(static_cast<size_t>(bytes[index]), kOutputAlignment);
    }
    if (holds_strings(port)) {
      copy_strings_out(self, static_cast<const String*>(output.data), string_count(port, output.shape),
                       static_cast<ingot_string*>(to));
    } else {
      copy_bytes(to, output.data, bytes[index]);
    }
    output.data = to;
  }
}

}  // namespace
}  // namespace ingot::rt::core

// Reading and writing an instance's variables by key.
#pragma once

#include "runtime/instance.h"

namespace ingot::rt::core {
namespace {

inline bool is_same_text(const char* a, const char* b) {
  while (*a != '\0' && *a == *b) ++a, ++b;
  return *a == *b;
}

// Null, with a message, unless there is such a variable and it has that size.
inline State* find_variable(ingot_instance* instance, const char* key, const void* elements, size_t bytes) {
  if (instance == nullptr) return nullptr;
  Instance& self = instance_of(instance);
  clear_message(self);
  for (int32_t index = 0; key != nullptr && index < model().state_count; ++index) {
    const StateInfo& info = model().states[index];
    if (info.key == nullptr || !is_same_text(info.key, key)) continue;
    if (bytes == info.initial_bytes && (elements != nullptr || bytes == 0)) return &states_of(self)[index];
    fail_about(self, INGOT_INVALID_ARGUMENT, "variable '", key, "' has {} bytes, not {}", info.initial_bytes,
               elements != nullptr ? bytes : 0);
    return nullptr;
  }
  fail_about(self, INGOT_INVALID_ARGUMENT, "the library has no variable '", key != nullptr ? key : "", "'");
  return nullptr;
}

INGOT_API ingot_status ingot_api_read_variable(ingot_instance* instance, const char* key, void* elements,
                                               size_t bytes) {
  const State* state = find_variable(instance, key, elements, bytes);
  if (state == nullptr) return INGOT_INVALID_ARGUMENT;
  copy_bytes(elements, state->data, state->size);
  return INGOT_OK;
}

INGOT_API ingot_status ingot_api_write_variable(ingot_instance* instance, const char* key, const void* elements,
                                                size_t bytes) {
  State* state = find_variable(instance, key, elements, bytes);
  if (state == nullptr) return INGOT_INVALID_ARGUMENT;
  copy_bytes(state->data, elements, state->size);
  return INGOT_OK;
}

}  // namespace
}  // namespace ingot::rt::core

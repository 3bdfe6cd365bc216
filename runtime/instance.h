// An instance: its fields, its memory and its message.
#pragma once

#include "runtime/context.h"
#include "runtime/model_table.h"

// As bitcode, the runtime finds its table and its callers by name, and is made local once it is linked.
#ifdef INGOT_BITCODE
#define INGOT_ENTRY extern "C"
extern "C" const ingot::rt::core::Model ingot_model_table;
#else
#define INGOT_ENTRY [[maybe_unused]] static inline
namespace {
extern const ingot::rt::core::Model ingot_model_table;
}
#endif

// Both a wrapper and the descriptor lead to each of these, and one copy serves them.
#define INGOT_API INGOT_ENTRY __attribute__((noinline))

namespace ingot::rt::core {
namespace {

// Scratch from the allocator, for a call that outgrew its block.
struct Chunk {
  Chunk* previous;
  size_t bytes;
};

struct Block {
  uint8_t* data;
  size_t capacity;
};

// What an instance keeps of its ingot_options.
struct KeptOptions {
  ingot_allocator allocator;
  // Null unless the caller owns it. `state_bytes` is always set.
  void* state;
  size_t state_bytes;
  void* scratch;
  ingot_parallel parallel;
  ingot_cancel cancel;
  ingot_clock clock;
  uint64_t seed;
};

struct Instance {
  Context context;
  KeptOptions options;
  uint64_t timer_start;
  Block scratch;
  Block outputs;
  size_t most_dynamic_bytes;
  size_t cpu;

  // Of the call in progress.
  const ingot_input* given_inputs;
  ingot_output* given_outputs;
  const ingot_entry* entry;
  Chunk* chunks;
  Block unused_scratch;
  size_t taken;
};
static_assert(sizeof(Instance) <= instance_bytes(sizeof(void*)));

inline const Model& model() { return ingot_model_table; }

// The context is the first field, so an ingot_instance and generated code's context are both this address.
inline Instance& instance_of(const void* address) { return *static_cast<Instance*>(const_cast<void*>(address)); }

inline const uint8_t* weights_of(const Instance& self) { return static_cast<const uint8_t*>(self.context.string_base); }

template <typename T>
T* part_at(Instance& self, size_t offset) {
  return reinterpret_cast<T*>(reinterpret_cast<uint8_t*>(&self) + offset);
}

inline State* states_of(Instance& self) { return part_at<State>(self, model().state_records_offset); }
inline ingot_timer* timers_of(Instance& self) { return part_at<ingot_timer>(self, model().timers_offset); }
inline int64_t* planned_output_bytes(Instance& self) { return part_at<int64_t>(self, model().ports_offset); }
inline uint64_t* string_inputs(Instance& self) {
  return part_at<uint64_t>(self, model().ports_offset) + model().most_outputs;
}

inline bool is_aligned(const void* pointer, size_t alignment) { return (to_word(pointer) & (alignment - 1)) == 0; }

template <typename T>
T round_up(T bytes, size_t alignment) {
  return (bytes + static_cast<T>(alignment - 1)) & ~static_cast<T>(alignment - 1);
}

// ---- Memory ----

inline uint8_t* allocate(const ingot_allocator& allocator, size_t bytes) {
  if (allocator.allocate == nullptr) return nullptr;
  return static_cast<uint8_t*>(allocator.allocate(allocator.user, bytes, model().alignment));
}

inline void release(const ingot_allocator& allocator, void* memory, size_t bytes) {
  if (allocator.release != nullptr) allocator.release(allocator.user, memory, bytes);
}

// Leaves alone what lies in the fixed buffers.
inline void release_block(Instance& self, Block block) {
  const bool is_inside = to_word(block.data) - to_word(&self) < self.options.state_bytes;
  if (block.capacity == 0 || is_inside || block.data == self.options.scratch) return;
  release(self.options.allocator, block.data, block.capacity);
}

// On failure nothing has changed.
inline bool grow(Instance& self, Block& block, int64_t bytes, size_t kept) {
  uint8_t* memory = bytes < kTooLarge ? allocate(self.options.allocator, static_cast<size_t>(bytes)) : nullptr;
  if (memory == nullptr) return false;
  __builtin_memcpy(memory, block.data, kept);
  release_block(self, block);
  block = {memory, static_cast<size_t>(bytes)};
  return true;
}

inline bool make_room(Instance& self, Block& block, int64_t bytes) {
  return bytes <= static_cast<int64_t>(block.capacity) || grow(self, block, bytes, 0);
}

inline void note_dynamic_bytes(Instance& self, size_t bytes) {
  if (bytes > self.most_dynamic_bytes) self.most_dynamic_bytes = bytes;
}

// Context::take: the scratch that the plan left over, then chunks of doubling size.
inline void* take_scratch(Context* context, int64_t wanted) {
  Instance& self = instance_of(context);
  if (wanted < 0 || wanted >= kTooLarge - static_cast<int64_t>(self.taken)) return nullptr;
  const size_t bytes = round_up(static_cast<size_t>(wanted), model().alignment);
  Block& rest = self.unused_scratch;
  if (bytes > rest.capacity) {
    const size_t capacity = bytes > self.taken ? bytes : self.taken;
    const size_t header = round_up(sizeof(Chunk), model().alignment);
    uint8_t* memory = allocate(self.options.allocator, header + capacity);
    if (memory == nullptr) return nullptr;
    auto* chunk = reinterpret_cast<Chunk*>(memory);
    *chunk = {self.chunks, header + capacity};
    self.chunks = chunk;
    rest = {memory + header, capacity};
  }
  self.taken += bytes;
  rest = {rest.data + bytes, rest.capacity - bytes};
  return rest.data - bytes;
}

inline void release_chunks(Instance& self) {
  while (Chunk* chunk = self.chunks) {
    self.chunks = chunk->previous;
    release(self.options.allocator, chunk, chunk->bytes);
  }
}

// Context::reserve_state.
inline bool reserve_state(Context* context, State* state, int64_t bytes) {
  Instance& self = instance_of(context);
  if (bytes > state->capacity) {
    Block block{state->data, static_cast<size_t>(state->capacity)};
    const int64_t doubled = 2 * state->capacity;
    if (!grow(self, block, bytes > doubled ? bytes : doubled, static_cast<size_t>(state->size))) return false;
    state->data = block.data;
    state->capacity = static_cast<int64_t>(block.capacity);
  }
  const auto initial_bytes = static_cast<int64_t>(model().states[state - states_of(self)].initial_bytes);
  if (bytes > initial_bytes) note_dynamic_bytes(self, static_cast<size_t>(bytes - initial_bytes));
  return true;
}

// ---- The message ----

inline void clear_message(Instance& self) {
  self.context.message_size = 0;
  self.context.message[0] = '\0';
}

// Each "{}" shows the next number, and "{{" is a brace.
inline void say_formatted(Context& context, const char* format, const int64_t* numbers, int count) {
  for (; *format != '\0'; ++format) {
    if (format[0] == '{' && format[1] == '}' && count > 0) {
      say(context, *numbers++);
      --count;
      ++format;
    } else {
      say(context, Text{format, 1});
      if (format[0] == '{' && format[1] == '{') ++format;
    }
  }
}

// The message is `start`, `name` and `format`.
__attribute__((noinline, cold)) inline void write_message(Instance& self, const char* start, const char* name,
                                                          const char* format, const int64_t* numbers, int count) {
  clear_message(self);
  say(self.context, start);
  say(self.context, name);
  say_formatted(self.context, format, numbers, count);
}

// Inlined, so that a library without messages does not hold their text.
template <typename... Numbers>
__attribute__((always_inline)) inline ingot_status fail_about(Instance& self, ingot_status status, const char* start,
                                                              const char* name, const char* format,
                                                              Numbers... numbers) {
  if (model().message_bytes > 1) {
    const int64_t list[] = {static_cast<int64_t>(numbers)..., 0};
    write_message(self, start, name, format, list, sizeof...(numbers));
  }
  return status;
}

template <typename... Numbers>
__attribute__((always_inline)) inline ingot_status fail_with(Instance& self, ingot_status status, const char* format,
                                                             Numbers... numbers) {
  return fail_about(self, status, "", "", format, numbers...);
}

}  // namespace
}  // namespace ingot::rt::core

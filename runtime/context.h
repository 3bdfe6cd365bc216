// What one call of a model works with: memory, strings, state and the failure message.
//
// The runtime is freestanding C++17 in headers. It has no globals and sits in an unnamed namespace, so a library
// holds only what it uses, and any number of libraries link together.
#pragma once

#include <stddef.h>
#include <stdint.h>

namespace ingot::rt {
namespace {

// The numbers are those of ingot_status in ingot.h.
enum Status : int32_t { kOk = 0, kFailed = 3, kOutOfMemory = 4 };

// The numbers are those of ingot_type in ingot.h.
enum class Type : int32_t { Bool = 1, I8, I16, I32, I64, U8, U16, U32, U64, F16, BF16, F32, F64, C64, String };

inline int64_t element_size(Type type) {
  constexpr uint8_t kSizes[] = {0, 1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 2, 4, 8, 8, 8};
  return kSizes[static_cast<int32_t>(type)];
}

// More bytes than any allocation can have. Size arithmetic saturates here, so sums of sizes cannot wrap.
constexpr int64_t kTooLarge = int64_t{1} << (sizeof(void*) == 8 ? 46 : 31);

// A negative factor counts as zero.
inline int64_t multiply_sizes(int64_t a, int64_t b) {
  if (a <= 0 || b <= 0) return 0;
  int64_t product = 0;
  return __builtin_mul_overflow(a, b, &product) || product > kTooLarge ? kTooLarge : product;
}

inline void copy_bytes(void* to, const void* from, int64_t count) {
  if (count > 0) __builtin_memcpy(to, from, static_cast<size_t>(count));
}

// Generated code lays records out in 64-bit words, so that they are the same on every target.
template <typename T>
T* from_word(uint64_t word) {
  return reinterpret_cast<T*>(static_cast<uintptr_t>(word));
}
inline uint64_t to_word(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

// Memory for a tensor whose size is known only as the call goes. All zero is an empty buffer.
struct Buffer {
  uint64_t address;
  int64_t capacity;
};

// Bytes that an instance keeps between calls. They hold no address, so saving them is a copy.
struct State {
  uint8_t* data;
  int64_t size;
  int64_t capacity;
};

// A string element: the distance from Context::string_base to a 32-bit length, unaligned, followed by the bytes.
// The base is the start of the weights, which begin with a zero length: constants need no relocation, and 0 is "".
enum class String : uint64_t {};

struct Text {
  const char* data;
  int64_t size;
};

// Memory that is given back in the reverse order of taking, and then used again.
struct Stack {
  struct Block {
    Block* next;
    uint8_t* end;
  };
  Block* first;
  Block* current;
  uint8_t* top;
};

constexpr int kFenceBytes = 64;

struct Context {
  // Memory aligned to 16 bytes or more that lasts until the call ends, or null.
  void* (*take)(Context* context, int64_t bytes);
  // Makes room for `bytes`, keeping the contents. False if there is no memory, and then nothing has changed.
  bool (*reserve_state)(Context* context, State* state, int64_t bytes);
  // Null, or to be called before a state's bytes are overwritten, so that a failed call can put them back. False if
  // there is no memory, and then they must stay as they are.
  bool (*log_state)(Context* context, State* state, int64_t offset, int64_t bytes);
  // Null unless a sanitizer watches. It lets `bytes` be touched, and not the kFenceBytes after them.
  void (*fence)(void* memory, int64_t bytes);
  const void* string_base;
  Stack strings;
  Stack temporaries;
  char* message;
  int32_t message_capacity;
  int32_t message_size;
};

// Returns the buffer's memory, grown to at least `bytes` with its first `kept` bytes intact, or null.
// Capacity at least doubles, which makes growth amortised constant and bounds what the old blocks waste.
inline void* reserve(Context& context, Buffer& buffer, int64_t bytes, int64_t kept) {
  if (bytes <= buffer.capacity && buffer.address != 0) return from_word<void>(buffer.address);
  if (bytes >= kTooLarge) return nullptr;
  int64_t capacity = bytes > 2 * buffer.capacity ? bytes : 2 * buffer.capacity;
  if (capacity < 64) capacity = 64;
  void* memory = context.take(&context, capacity);
  if (memory == nullptr) return nullptr;
  copy_bytes(memory, from_word<void>(buffer.address), kept < buffer.capacity ? kept : buffer.capacity);
  buffer = {to_word(memory), capacity};
  return memory;
}

inline bool log_before_writing(Context& context, State& state, int64_t offset, int64_t bytes) {
  return context.log_state == nullptr || context.log_state(&context, &state, offset, bytes);
}

// Goes on to the next block that has room for `bytes`. False if there is no memory.
__attribute__((noinline)) inline bool advance(Context& context, Stack& stack, int64_t bytes) {
  while (stack.current == nullptr || stack.current->end - stack.top < bytes) {
    Stack::Block*& next = stack.current ? stack.current->next : stack.first;
    if (next == nullptr) {
      const int64_t doubled =
          stack.current ? 2 * (stack.current->end - reinterpret_cast<uint8_t*>(stack.current)) : 512;
      const int64_t needed = bytes + static_cast<int64_t>(sizeof(Stack::Block));
      const int64_t size = needed > doubled ? needed : doubled;
      next = static_cast<Stack::Block*>(context.take(&context, size));
      if (next == nullptr) return false;
      *next = {nullptr, reinterpret_cast<uint8_t*>(next) + size};
    }
    stack.current = next;
    stack.top = reinterpret_cast<uint8_t*>(next + 1);
  }
  return true;
}

// Returns memory aligned to 8 bytes, or null.
inline void* push(Context& context, Stack& stack, int64_t bytes) {
  if (bytes < 0 || bytes >= kTooLarge) return nullptr;
  bytes = (bytes + 7) & ~int64_t{7};
  const bool fits = stack.current != nullptr && stack.current->end - stack.top >= bytes;
  if (!fits && !advance(context, stack, bytes)) return nullptr;
  stack.top += bytes;
  return stack.top - bytes;
}

// What `take` gives for `bytes`, with a fence behind it if a sanitizer watches.
template <typename Take>
void* fenced(const Context& context, int64_t bytes, Take take) {
  void* memory = take(context.fence != nullptr ? bytes + kFenceBytes : bytes);
  if (context.fence != nullptr && memory != nullptr) context.fence(memory, bytes);
  return memory;
}

inline void* push_temporary(Context& context, int64_t bytes) {
  return fenced(context, bytes, [&](int64_t room) { return push(context, context.temporaries, room); });
}

// Gives back all that was pushed since `stack.top` was `mark`.
inline void pop_to(Stack& stack, uint8_t* mark) {
  stack.top = mark;
  stack.current = mark ? stack.first : nullptr;
  while (stack.current && (to_word(mark) <= to_word(stack.current) || to_word(mark) > to_word(stack.current->end))) {
    stack.current = stack.current->next;
  }
}

inline Text text_of(const Context& context, String string) {
  const char* record = from_word<const char>(to_word(context.string_base) + static_cast<uint64_t>(string));
  uint32_t size = 0;
  __builtin_memcpy(&size, record, sizeof size);
  return {record + sizeof size, size};
}

// Sets `string` to a new string of `size` bytes and returns them to be filled, or null.
inline char* new_string(Context& context, String& string, int64_t size) {
  if (size < 0 || size > INT32_MAX) return nullptr;
  const auto length = static_cast<uint32_t>(size);
  auto* record = static_cast<char*>(push(context, context.strings, size + static_cast<int64_t>(sizeof length)));
  if (record == nullptr) return nullptr;
  __builtin_memcpy(record, &length, sizeof length);
  string = static_cast<String>(to_word(record) - to_word(context.string_base));
  return record + sizeof length;
}

// These add to the failure message, and cut it where it does not fit.
inline void say(Context& context, Text text) {
  for (int64_t i = 0; i < text.size && context.message_size + 1 < context.message_capacity; ++i) {
    context.message[context.message_size++] = text.data[i];
  }
  if (context.message_capacity > 0) context.message[context.message_size] = '\0';
}

inline void say(Context& context, const char* text) {
  for (; *text != '\0'; ++text) say(context, Text{text, 1});
}

inline void say(Context& context, int64_t number) {
  char digits[20];
  int start = sizeof digits;
  uint64_t rest = number < 0 ? 0 - static_cast<uint64_t>(number) : static_cast<uint64_t>(number);
  do {
    // In 16-bit pieces, since a 64-bit division would cost a microcontroller most of a kilobyte of library code.
    uint32_t remainder = 0;
    for (int piece = 0; piece < 4; ++piece) {
      remainder = remainder << 16 | static_cast<uint32_t>(rest >> 48);
      rest = rest << 16 | remainder / 10;
      remainder %= 10;
    }
    digits[--start] = static_cast<char>('0' + remainder);
  } while (rest != 0);
  if (number < 0) digits[--start] = '-';
  say(context, Text{digits + start, static_cast<int64_t>(sizeof digits) - start});
}

}  // namespace
}  // namespace ingot::rt

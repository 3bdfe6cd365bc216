// Frees the strings that a loop has made and no longer holds, so that its memory does not grow with its trips.
#pragma once

#include "runtime/context.h"

namespace ingot::rt {
namespace {

// One string variable of the loop: two 64-bit words.
struct HeldStrings {
  uint64_t address;
  int64_t count;
};

// Calls visit(begin, end) for each stretch of the stack that was pushed since its top was `mark`.
template <typename Visit>
void for_each_stretch(const Stack& stack, uint8_t* mark, Visit visit) {
  Stack since = stack;
  pop_to(since, mark);
  for (Stack::Block* block = since.current ? since.current : stack.first; block && stack.current; block = block->next) {
    const uint8_t* begin = block == since.current ? mark : reinterpret_cast<uint8_t*>(block + 1);
    visit(to_word(begin), to_word(block == stack.current ? stack.top : block->end));
    if (block == stack.current) break;
  }
}

inline int64_t bytes_since(const Stack& stack, uint8_t* mark) {
  uint64_t bytes = 0;
  for_each_stretch(stack, mark, [&](uint64_t begin, uint64_t end) { bytes += end - begin; });
  return static_cast<int64_t>(bytes);
}

// Keeps, of the strings made since `mark`, those that `held` names, and updates their handles. It does so only once
// they take more than `limit` bytes, and returns the next limit, which makes the cost amortised constant. Returns -1
// if there is no memory.
inline int64_t collect_strings(Context& context, uint8_t* mark, const HeldStrings* held, int64_t variables,
                               int64_t limit) {
  constexpr int64_t kLeastLimit = 4096;
  const int64_t used = bytes_since(context.strings, mark);
  if (used <= limit || used <= kLeastLimit) return limit;
  int64_t handles = 0;
  for (int64_t v = 0; v < variables; ++v) handles += held[v].count;
  auto* moved = static_cast<String**>(push_temporary(context, multiply_sizes(handles, sizeof(String*))));
  if (moved == nullptr) return -1;
  int64_t count = 0;
  int64_t bytes = 0;
  for (int64_t v = 0; v < variables; ++v) {
    for (int64_t i = 0; i < held[v].count; ++i) {
      String* string = from_word<String>(held[v].address) + i;
      const Text text = text_of(context, *string);
      for_each_stretch(context.strings, mark, [&](uint64_t begin, uint64_t end) {
        if (to_word(text.data) <= begin || to_word(text.data) > end) return;
        moved[count++] = string;
        bytes += text.size + static_cast<int64_t>(sizeof(uint32_t));
      });
    }
  }
  // Most of it is in use, or shared by many elements, which copies would no longer do.
  const bool is_worthwhile = 2 * bytes <= used;
  auto* aside = static_cast<char*>(push_temporary(context, is_worthwhile ? bytes : 0));
  bool has_memory = aside != nullptr;
  if (has_memory && is_worthwhile) {
    char* next = aside;
    for (int64_t i = 0; i < count; ++i) {
      const Text text = text_of(context, *moved[i]);
      copy_bytes(next, text.data - sizeof(uint32_t), text.size + static_cast<int64_t>(sizeof(uint32_t)));
      *moved[i] = static_cast<String>(next - aside);
      next += text.size + static_cast<int64_t>(sizeof(uint32_t));
    }
    pop_to(context.strings, mark);
    void* kept = push(context, context.strings, bytes);
    has_memory = kept != nullptr;
    if (has_memory) copy_bytes(kept, aside, bytes);
    for (int64_t i = 0; i < count; ++i) {
      *moved[i] = static_cast<String>(static_cast<uint64_t>(*moved[i]) + to_word(kept) - to_word(context.string_base));
    }
  }
  pop_to(context.temporaries, nullptr);
  return has_memory ? 2 * bytes_since(context.strings, mark) + 8 * handles : -1;
}

}  // namespace
}  // namespace ingot::rt

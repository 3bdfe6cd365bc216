// Groups equal rows with an open-addressed hash table.
#pragma once

#include "runtime/call.h"

namespace ingot::rt {
namespace {

inline uint64_t stir(uint64_t hash, uint64_t word) {
  hash = (hash ^ word) * 0x9e3779b97f4a7c15;
  return hash ^ hash >> 32;
}

inline uint64_t stir_element(const Call&, uint64_t hash, int64_t number) {
  return stir(hash, static_cast<uint64_t>(number));
}

inline uint64_t stir_element(const Call& call, uint64_t hash, String string) {
  const Text text = call.text(string);
  for (int64_t i = 0; i < text.size; ++i) hash = stir(hash, static_cast<uint8_t>(text.data[i]));
  return stir(hash, static_cast<uint64_t>(text.size));
}

inline bool same_element(const Call&, int64_t a, int64_t b) { return a == b; }

inline bool same_element(const Call& call, String a, String b) {
  const Text left = call.text(a);
  const Text right = call.text(b);
  return left.size == right.size && __builtin_memcmp(left.data, right.data, static_cast<size_t>(left.size)) == 0;
}

// T[count, width] -> group i32[count], first i32[count], groups i64, i32[count, 2].
// Groups are numbered as they appear, and `first` holds the first row of each. The last result is room for the
// table, so that the memory is known when compiling.
template <typename T>
Status unique_rows(Call& call) {
  const T* rows = call.operands[0].data<T>();
  const int64_t count = call.operands[0].size(0);
  const int64_t width = call.operands[0].size(1);
  int32_t* first = call.results[1].data<int32_t>();
  const int64_t capacity = 2 * count;
  int32_t* table = call.results[3].data<int32_t>();
  for (int64_t slot = 0; slot < capacity; ++slot) table[slot] = -1;

  int32_t groups = 0;
  for (int32_t r = 0; r < count; ++r) {
    const T* row = rows + r * width;
    uint64_t hash = 0;
    for (int64_t i = 0; i < width; ++i) hash = stir_element(call, hash, row[i]);
    auto slot = static_cast<int64_t>((stir(hash, 0) >> 32) * static_cast<uint64_t>(capacity) >> 32);
    for (; table[slot] >= 0; slot = slot + 1 == capacity ? 0 : slot + 1) {
      const T* other = rows + first[table[slot]] * width;
      int64_t i = 0;
      while (i < width && same_element(call, row[i], other[i])) ++i;
      if (i == width) break;
    }
    first[r] = 0;
    if (table[slot] < 0) {
      first[groups] = r;
      table[slot] = groups++;
    }
    call.results[0].data<int32_t>()[r] = table[slot];
  }
  *call.results[2].data<int64_t>() = groups;
  return kOk;
}

inline Status unique_numbers(Call& call) { return unique_rows<int64_t>(call); }
inline Status unique_strings(Call& call) { return unique_rows<String>(call); }

}  // namespace
}  // namespace ingot::rt

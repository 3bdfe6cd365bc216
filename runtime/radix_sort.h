// A stable sort by unsigned keys, a byte at a time from the lowest. It has no branch that depends on the order.
#pragma once

#include <stdint.h>

namespace ingot::rt {
namespace {

template <typename Key>
struct Keyed {
  Key key;
  int32_t position;
};

// Keys whose order is that of the numbers. The two zeros get the same key, and NaN the least.
inline uint64_t key_of(int64_t number) {
  return static_cast<uint64_t>(number) ^ uint64_t { 1 } << 63;
}

template <typename Key, typename Real>
Key key_of_real(Real number) {
  constexpr Key kSign = Key{1} << (8 * sizeof(Key) - 1);
  Key bits = 0;
  __builtin_memcpy(&bits, &number, sizeof bits);
  return __builtin_isnan(number) ? 0 : number < 0 ? ~bits : number > 0 ? bits | kSign : kSign;
}

inline uint32_t key_of(float number) { return key_of_real<uint32_t>(number); }
inline uint64_t key_of(double number) { return key_of_real<uint64_t>(number); }

// `spare` is as long as `items`. Returns the one of them that has the result.
template <typename Key>
Keyed<Key>* radix_sort(Keyed<Key>* items, Keyed<Key>* spare, int64_t count) {
  Key varying = 0;
  for (int64_t i = 0; i < count; ++i) varying |= items[i].key ^ items[0].key;
  for (unsigned shift = 0; shift < 8 * sizeof(Key); shift += 8) {
    if ((varying >> shift & 255) == 0) continue;
    int32_t next[256];
    for (int32_t& place : next) place = 0;
    for (int64_t i = 0; i < count; ++i) ++next[items[i].key >> shift & 255];
    int32_t start = 0;
    for (int32_t& place : next) {
      const int32_t size = place;
      place = start;
      start += size;
    }
    for (int64_t i = 0; i < count; ++i) spare[next[items[i].key >> shift & 255]++] = items[i];
    Keyed<Key>* const sorted = spare;
    spare = items;
    items = sorted;
  }
  return items;
}

}  // namespace
}  // namespace ingot::rt

// Code points in UTF-8, and sets of them.
#pragma once

#include "runtime/text/text.h"

namespace ingot::rt {
namespace {

constexpr int32_t kMalformed = -1;
constexpr int32_t kReplacementCharacter = 0xfffd;
constexpr int32_t kLastCodePoint = 0x10ffff;

inline bool is_continuation_byte(char byte) { return (byte & 0xc0) == 0x80; }
inline bool is_surrogate(int32_t code) { return code >= 0xd800 && code <= 0xdfff; }

// Reads one code point and moves `at` past it. A malformed sequence ends before the first byte that cannot continue
// it, as the Unicode standard recommends.
inline int32_t read_utf8(Text text, int64_t& at) {
  const uint8_t lead = byte_at(text, at++);
  if (lead < 0x80) return lead;
  if (lead < 0xc2 || lead > 0xf4) return kMalformed;
  const int more = lead < 0xe0 ? 1 : lead < 0xf0 ? 2 : 3;
  // The second byte's range rules out overlong forms, surrogates and what lies past the last code point.
  uint8_t low = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
  uint8_t high = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
  int32_t code = lead & (0x3f >> more);
  for (int i = 0; i < more; ++i, low = 0x80, high = 0xbf) {
    if (at == text.size || byte_at(text, at) < low || byte_at(text, at) > high) return kMalformed;
    code = code << 6 | (byte_at(text, at++) & 0x3f);
  }
  return code;
}

inline void write_utf8(TextWriter& out, int32_t code) {
  if (code < 0x80) return out.add(static_cast<char>(code));
  int more = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  out.add(static_cast<char>(0xff80 >> more | code >> 6 * more));
  while (more-- > 0) out.add(static_cast<char>(0x80 | (code >> 6 * more & 0x3f)));
}

// How many of the rising `bounds` are at most `code`. A set of code points is stored as the bounds at which
// membership changes, so an odd answer means "in the set".
inline int64_t count_bounds_up_to(const int32_t* bounds, int64_t count, int32_t code) {
  int64_t low = 0;
  while (low < count) {
    const int64_t middle = (low + count) / 2;
    if (bounds[middle] <= code) {
      low = middle + 1;
    } else {
      count = middle;
    }
  }
  return low;
}

}  // namespace
}  // namespace ingot::rt

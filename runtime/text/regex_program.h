// A regular expression as the compiler leaves it for kernels/regex.h: a vector of i32 that holds a RegexHeader, then
// the instructions, then the character sets.
#pragma once

#include "runtime/text/utf8.h"

namespace ingot::rt {
namespace {

struct RegexHeader {
  int32_t instruction_count;
  // Two for the match, and two for each group up to the last that is used.
  int32_t slot_count;
  // A bit for each byte that a match can start with. Not used if it can be empty.
  uint32_t first_bytes[8];
  int32_t may_be_empty;
};

enum class RegexOp : int32_t {
  Consume,  // one character of the RegexSet at word `argument`
  Split,    // go on at `argument`, or with lower priority at `alternative`
  Jump,     // go on at `argument`
  Save,     // note the position in slot `argument`
  Require,  // that the RegexAnchor `argument` holds
  Match,
};

// Stands for an overlong form, or a code past U+10FFFF. As in RE2, a set has these if it has all from U+0080 on.
constexpr int32_t kRegexLooseForm = 0x110000;

enum class RegexAnchor : int32_t { TextStart, TextEnd, LineStart, LineEnd, WordEdge, NotWordEdge };

struct RegexInstruction {
  RegexOp op;
  int32_t argument, alternative;
};

// Followed by the rising code points at which membership changes.
struct RegexSet {
  uint32_t ascii[4];
  int32_t bound_count;
};

// Reads one character as RE2 does, to which a surrogate is a character like any other. If it gives kMalformed, `at`
// has moved by one byte.
inline int32_t read_regex_character(Text text, int64_t& at) {
  const uint8_t lead = byte_at(text, at++);
  if (lead < 0x80) return lead;
  const int more = lead < 0xe0 ? 1 : lead < 0xf0 ? 2 : 3;
  if (lead < 0xc2 || lead > 0xf4 || text.size - at < more) return kMalformed;
  int32_t code = lead & (0x3f >> more);
  for (int i = 0; i < more; ++i) {
    if (!is_continuation_byte(text.data[at + i])) return kMalformed;
    code = code << 6 | (text.data[at + i] & 0x3f);
  }
  at += more;
  const int32_t least = more == 1 ? 0x80 : more == 2 ? 0x800 : 0x10000;
  return code < least || code > kLastCodePoint ? kRegexLooseForm : code;
}

}  // namespace
}  // namespace ingot::rt

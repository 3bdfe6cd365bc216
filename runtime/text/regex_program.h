// A regular expression as the compiler leaves it for kernels/regex.h: a vector of i32 that holds a RegexHeader, then
// the instructions, then the character sets.
#pragma once

#include <stdint.h>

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

}  // namespace
}  // namespace ingot::rt

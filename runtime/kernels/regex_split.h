// Splitting text at the matches of a regular expression.
#pragma once

#include "runtime/kernels/regex.h"
#include "runtime/kernels/splitting.h"

namespace ingot::rt {
namespace {

// (strings[n], a program whose group 1 is a delimiter, and optionally one that matches the delimiters that are tokens
// too) -> tokens, row splits
inline Status regex_split(Call& call) {
  const bool keeps_some = call.operand_count > 2;
  RegexMatcher delimiters(call, call.operands[1].data<int32_t>()),
      kept(call, call.operands[keeps_some ? 2 : 1].data<int32_t>());
  if (!delimiters.has_memory() || !kept.has_memory()) return call.out_of_memory();
  return write_ragged<Token>(call, [&](int64_t row, GrowingVector<Token>& tokens) {
    const Text whole = text_operand(call, 0, row);
    // TensorFlow stops at a zero byte.
    Text rest{whole.data, 0};
    while (rest.size < whole.size && whole.data[rest.size] != '\0') ++rest.size;
    const auto add = [&](const char* begin, const char* end) {
      if (end > begin) tokens.add(token_between(begin - whole.data, end - whole.data));
    };
    // Each search sees only the rest, so ^ matches at its start. An empty match there, on which TensorFlow would
    // never end, is passed over.
    for (int64_t from = 0; from < rest.size && delimiters.search(rest, from, false);) {
      if (delimiters.match_end() == 0) {
        read_utf8(rest, from);
        continue;
      }
      const Text delimiter = delimiters.group(1);
      add(rest.data, delimiter.data);
      if (keeps_some && kept.search(delimiter, 0, true)) add(delimiter.data, delimiter.data + delimiter.size);
      rest = text_from(rest, delimiters.match_end());
      from = 0;
    }
    add(rest.data, rest.data + rest.size);
    return kOk;
  });
}

}  // namespace
}  // namespace ingot::rt

// Splitting text into tokens at white space and at changes of script, and making the tokens' strings.
#pragma once

#include "runtime/text/tokens.h"
#include "runtime/text/utf8.h"

namespace ingot::rt {
namespace {

inline Token token_between(int64_t begin, int64_t end, int32_t id = 0, int32_t form = 0) {
  return {static_cast<int32_t>(begin), static_cast<int32_t>(end), id, form};
}

// (strings, tokens, their row splits, the suffix indicator, the unknown token) -> the tokens' strings
inline Status token_strings(Call& call) {
  int64_t row = 0;
  return write_strings(call, [&](int64_t i, TextWriter& out) {
    while (int_operand(call, 2, row + 1) <= i) ++row;
    const Token token = call.operands[1].data<Token>()[i];
    if (token.form & Token::kIsSuffix) out.add(text_operand(call, 3));
    out.add(token.form & Token::kIsUnknown ? text_operand(call, 4)
                                           : text_between(text_operand(call, 0, row), token.begin, token.end));
    return kOk;
  });
}

// (strings[n], a string with a bit for each code point that is white space) -> tokens, row splits
inline Status split_at_spaces(Call& call) {
  const Text spaces = text_operand(call, 1);
  return write_ragged<Token>(call, [&](int64_t row, GrowingVector<Token>& tokens) {
    const Text text = text_operand(call, 0, row);
    int64_t begin = 0;
    for (int64_t at = 0; at < text.size;) {
      const int64_t end = at;
      const int32_t code = read_utf8(text, at);
      if (code == kMalformed || code / 8 >= spaces.size || (byte_at(spaces, code / 8) >> code % 8 & 1) == 0) continue;
      // As in TensorFlow, the token keeps all but the last byte of the white space that ends it.
      if (end > begin) tokens.add(token_between(begin, at - 1));
      begin = at;
    }
    if (text.size > begin) tokens.add(token_between(begin, text.size));
    return kOk;
  });
}

// (i32 a class for each character, bool whether it is dropped, valid row splits) -> tokens, row splits.
// A token is a run of one class, without its dropped characters. Its id is the number of those that are kept.
inline Status split_at_changes(Call& call) {
  const int32_t* classes = call.operands[0].data<int32_t>();
  const bool* is_dropped = call.operands[1].data<bool>();
  return write_ragged<Token>(call, [&](int64_t row, GrowingVector<Token>& tokens) {
    const int64_t first = int_operand(call, 2, row), end = int_operand(call, 2, row + 1);
    Token token{};
    for (int64_t i = first; i < end; ++i) {
      if (!is_dropped[i]) token = token_between(token.id == 0 ? i - first : token.begin, i + 1 - first, token.id + 1);
      if (token.id == 0 || (i + 1 < end && classes[i + 1] == classes[i])) continue;
      tokens.add(token);
      token = {};
    }
    return kOk;
  });
}

}  // namespace
}  // namespace ingot::rt

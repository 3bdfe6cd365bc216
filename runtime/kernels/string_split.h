// Splitting strings into tokens, and tokens into n-grams. Results are ragged: values, then row splits.
#pragma once

#include "runtime/text/text.h"

namespace ingot::rt {
namespace {

// The first position from `at` that holds `byte`, or the text's size. Tests eight bytes at a time.
inline int64_t find_byte(Text text, int64_t at, char byte) {
  constexpr uint64_t kOnes = 0x0101010101010101;
  for (; at + 8 <= text.size; at += 8) {
    const uint64_t differences = read_unaligned<uint64_t>(text.data + at) ^ kOnes * static_cast<uint8_t>(byte);
    const uint64_t zero_bytes = (differences - kOnes) & ~differences & kOnes << 7;
    if (zero_bytes != 0) return at + __builtin_ctzll(zero_bytes) / 8;
  }
  while (at < text.size && text.data[at] != byte) ++at;
  return at;
}

inline int64_t find_any_byte(Text text, int64_t at, Text bytes) {
  while (at < text.size && find_byte(bytes, 0, text.data[at]) == bytes.size) ++at;
  return at;
}

// `wanted` is not empty.
inline int64_t find_text(Text text, int64_t at, Text wanted) {
  for (; (at = find_byte(text, at, wanted.data[0])) + wanted.size <= text.size; ++at) {
    if (same_text(text_between(text, at, at + wanted.size), wanted)) return at;
  }
  return text.size;
}

// (strings[n], delimiting bytes, whether to drop empty tokens). With no delimiter each byte is a token.
inline Status strings_split_at_bytes(Call& call) {
  const Text delimiters = text_operand(call, 1);
  const bool keep_empty = int_operand(call, 2) == 0 && delimiters.size > 0;
  const auto split = [&](int64_t gap, auto find_end) {
    return write_ragged<String>(call, [&](int64_t row, GrowingVector<String>& tokens) {
      const Text text = text_operand(call, 0, row);
      for (int64_t begin = 0; text.size > 0 && begin < text.size + keep_empty;) {
        const int64_t end = find_end(text, begin);
        if (end > begin || keep_empty) {
          if (const Status status = add_string(call, tokens, text_between(text, begin, end))) return status;
        }
        begin = end + gap;
      }
      return kOk;
    });
  };
  if (delimiters.size == 1)
    return split(1, [byte = delimiters.data[0]](Text text, int64_t at) { return find_byte(text, at, byte); });
  return split(delimiters.size > 0, [&](Text text, int64_t at) {
    return delimiters.size == 0 ? at + 1 : find_any_byte(text, at, delimiters);
  });
}

// (strings[n], separator, the most splits or a negative number), as Python's bytes.split.
inline Status strings_split(Call& call) {
  const Text separator = text_operand(call, 1);
  return write_ragged<String>(call, [&](int64_t row, GrowingVector<String>& tokens) {
    Text rest = text_operand(call, 0, row);
    for (int64_t splits = 0; splits != int_operand(call, 2); ++splits) {
      int64_t end = 0;
      if (separator.size > 0) {
        end = find_text(rest, 0, separator);
        if (end == rest.size) break;
      } else {
        rest = skip_spaces(rest);
        if (rest.size == 0) return kOk;
        while (end < rest.size && !is_ascii_space(rest.data[end])) ++end;
      }
      if (const Status status = add_string(call, tokens, text_between(rest, 0, end))) return status;
      rest = separator.size > 0 ? text_from(rest, end + separator.size) : skip_spaces(text_from(rest, end));
    }
    return add_string(call, tokens, rest);
  });
}

// (tokens, valid row splits, [separator, left pad, right pad], widths, pad width or -1, whether to keep short rows)
inline Status strings_ngrams(Call& call) {
  TextWriter out(call);
  const int64_t pad_width = int_operand(call, 4);
  return write_ragged<String>(call, [&](int64_t row, GrowingVector<String>& ngrams) {
    const int64_t first = int_operand(call, 1, row), length = int_operand(call, 1, row + 1) - first;
    // Positions outside the row are padding.
    const auto add_ngram = [&](int64_t begin, int64_t end) {
      for (int64_t at = begin; at < end && !out.failed(); ++at) {
        if (at > begin) out.add(text_operand(call, 2, 0));
        out.add(at < 0 || at >= length ? text_operand(call, 2, at < 0 ? 1 : 2) : text_operand(call, 0, first + at));
      }
      String* ngram = ngrams.extend(1);
      return ngram ? out.finish(*ngram) : call.out_of_memory();
    };
    // TensorFlow pads an empty row, but only if some row has a token.
    if (call.operands[0].count() == 0) return kOk;
    const int64_t before = ngrams.size();
    for (int64_t i = 0; i < call.operands[3].count(); ++i) {
      const int64_t width = int_operand(call, 3, i), pad = pad_width < 0 || pad_width >= width ? width - 1 : pad_width;
      for (int64_t begin = -pad; begin + width <= length + pad; ++begin) {
        if (const Status status = add_ngram(begin, begin + width)) return status;
      }
    }
    const bool is_short = int_operand(call, 5) != 0 && length > 0 && ngrams.size() == before;
    return is_short ? add_ngram(-pad_width, length + pad_width) : kOk;
  });
}

}  // namespace
}  // namespace ingot::rt

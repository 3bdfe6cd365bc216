// Joining, comparing, measuring and cutting strings. Results have stated shapes.
#pragma once

#include "runtime/text/utf8.h"

namespace ingot::rt {
namespace {

// (a, b) -> a + b
inline Status strings_add(Call& call) {
  return write_strings(call, [&](int64_t i, TextWriter& out) {
    out.add(text_operand(call, 0, i));
    out.add(text_operand(call, 1, i));
    return kOk;
  });
}

// (a, b) -> bool
inline Status strings_equal(Call& call) {
  bool* equal = call.results[0].data<bool>();
  for (int64_t i = 0, count = call.results[0].count(); i < count; ++i) {
    equal[i] = same_text(text_operand(call, 0, i), text_operand(call, 1, i));
  }
  return kOk;
}

// (separator, pieces...) -> strings. A piece is a scalar, or has the result's shape.
inline Status strings_join(Call& call) {
  return write_strings(call, [&](int64_t i, TextWriter& out) {
    for (int64_t piece = 1; piece < call.operand_count; ++piece) {
      if (piece > 1) out.add(text_operand(call, 0));
      out.add(text_operand(call, piece, call.operands[piece].rank == 0 ? 0 : i));
    }
    return kOk;
  });
}

// (strings[rows, columns], segment of each row, separator, whether to separate leading empty strings)
//   -> strings[segments, columns]
inline Status strings_join_segments(Call& call) {
  const int64_t rows = call.operands[0].size(0), columns = call.operands[0].size(1), segments = call.results[0].size(0);
  // Each segment is a linked list of its rows.
  int64_t* first = call.temporary<int64_t>(segments + rows);
  if (first == nullptr) return call.out_of_memory();
  int64_t* next = first + segments;
  for (int64_t segment = 0; segment < segments; ++segment) first[segment] = -1;
  for (int64_t row = rows - 1; row >= 0; --row) {
    next[row] = first[int_operand(call, 1, row)];
    first[int_operand(call, 1, row)] = row;
  }
  return write_strings(call, [&](int64_t i, TextWriter& out) {
    for (int64_t start = first[i / columns], row = start; row >= 0; row = next[row]) {
      if (int_operand(call, 3) ? row != start : out.size() > 0) out.add(text_operand(call, 2));
      out.add(text_operand(call, 0, row * columns + i % columns));
    }
    return kOk;
  });
}

// (strings) -> i32
inline Status strings_count_bytes(Call& call) {
  return convert_strings<int32_t>(call, [](Text text) { return static_cast<int32_t>(text.size); });
}

// (strings) -> i32
inline Status strings_count_characters(Call& call) {
  return convert_strings<int32_t>(call, [](Text text) {
    int32_t count = 0;
    for (int64_t i = 0; i < text.size; ++i) count += !is_continuation_byte(text.data[i]);
    return count;
  });
}

// (strings) -> strings
inline Status strings_strip(Call& call) {
  return write_strings(call, [&](int64_t i, TextWriter& out) {
    out.add(strip_spaces(text_operand(call, 0, i)));
    return kOk;
  });
}

// (strings, the first letter of the case to change) -> strings
inline Status strings_change_ascii_case(Call& call) {
  const auto first = static_cast<uint8_t>(int_operand(call, 1));
  for (int64_t i = 0, count = call.results[0].count(); i < count; ++i) {
    const Text text = text_operand(call, 0, i);
    char* changed = new_string(call.context, call.results[0].data<String>()[i], text.size);
    if (changed == nullptr) return call.out_of_memory();
    for (int64_t at = 0; at < text.size; ++at) {
      changed[at] =
          static_cast<char>(text.data[at] ^ (static_cast<uint8_t>(byte_at(text, at) - first) < 26 ? 0x20 : 0));
    }
  }
  return kOk;
}

// These move `at` by `count` characters, and say whether there were that many.
inline bool skip_characters(Text text, int64_t count, int64_t& at) {
  for (; count > 0 && at < text.size; --count) {
    do ++at;
    while (at < text.size && is_continuation_byte(text.data[at]));
  }
  return count == 0;
}

inline bool skip_characters_back(Text text, int64_t count, int64_t& at) {
  for (; count > 0 && at > 0; --count) {
    do --at;
    while (at > 0 && is_continuation_byte(text.data[at]));
  }
  return count == 0;
}

// These narrow `text`, unless the position lies outside it. A negative position counts from the end.
inline bool cut_bytes(Text& text, int64_t position, int64_t length) {
  if (position < -text.size || position > text.size) return false;
  text = text_from(text, position < 0 ? position + text.size : position);
  if (length >= 0 && length < text.size) text.size = length;
  return true;
}

inline bool cut_characters(Text& text, int64_t position, int64_t length) {
  if (position < 0 && (length < 0 || position < -text.size)) return false;
  int64_t begin = position < 0 ? text.size : 0;
  if (!(position < 0 ? skip_characters_back(text, -position, begin) : skip_characters(text, position, begin))) {
    return false;
  }
  int64_t end = begin;
  skip_characters(text, length, end);
  text = text_between(text, begin, end);
  return true;
}

// (strings, positions, lengths, whether they count UTF-8 characters) -> strings
inline Status strings_substring(Call& call) {
  return write_strings(call, [&](int64_t i, TextWriter& out) {
    Text text = text_operand(call, 0, i);
    const int64_t position = int_operand(call, 1, i), length = int_operand(call, 2, i);
    if (!(int_operand(call, 3) ? cut_characters(text, position, length) : cut_bytes(text, position, length))) {
      return call.fail("position ", position, " is outside string ", i);
    }
    out.add(text);
    return kOk;
  });
}

}  // namespace
}  // namespace ingot::rt

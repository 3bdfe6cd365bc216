// Strings as raw bytes, and as base64.
#pragma once

#include "runtime/text/text.h"

namespace ingot::rt {
namespace {

// (strings[n], the bytes of one number, whether they are big-endian) -> numbers[n, length].
// A string is cut or padded with zeros to fill its row.
inline Status strings_to_raw(Call& call) {
  const Tensor& result = call.results[0];
  const int64_t row_bytes = result.size(1) * element_size(result.type()), word = int_operand(call, 1);
  const int64_t swap = int_operand(call, 2) ? word - 1 : 0;
  for (int64_t row = 0; row < result.size(0); ++row) {
    const Text text = text_operand(call, 0, row);
    char* bytes = result.data<char>() + row * row_bytes;
    if (swap == 0 && text.size >= row_bytes) {
      copy_bytes(bytes, text.data, row_bytes);
      continue;
    }
    for (int64_t at = 0; at < row_bytes; ++at) bytes[at ^ swap] = at < text.size ? text.data[at] : '\0';
  }
  return kOk;
}

// (numbers[n, length]) -> strings[n]
inline Status strings_from_raw(Call& call) {
  const int64_t row_bytes = call.operands[0].size(1) * element_size(call.operands[0].type());
  return write_strings(call, [&](int64_t row, TextWriter& out) {
    out.add(Text{call.operands[0].data<char>() + row * row_bytes, row_bytes});
    return kOk;
  });
}

// (strings, whether to pad with '=') -> strings in the URL-safe alphabet
inline Status strings_encode_base64(Call& call) {
  return write_strings(call, [&](int64_t i, TextWriter& out) {
    const Text text = text_operand(call, 0, i);
    for (int64_t bit = 0; bit < 8 * text.size; bit += 6) {
      const int pair = byte_at(text, bit / 8) << 8 | (bit / 8 + 1 < text.size ? byte_at(text, bit / 8 + 1) : 0);
      out.add("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"[pair >> (10 - bit % 8) & 63]);
    }
    if (int_operand(call, 1)) out.repeat('=', -out.size() & 3);
    return kOk;
  });
}

// -1 for a byte outside the alphabet.
inline int base64_value(char byte) {
  if (byte >= 'A' && byte <= 'Z') return byte - 'A';
  if (byte >= 'a' && byte <= 'z') return byte - 'a' + 26;
  return is_ascii_digit(byte) ? byte - '0' + 52 : byte == '-' ? 62 : byte == '_' ? 63 : -1;
}

// (strings) -> strings
inline Status strings_decode_base64(Call& call) {
  return write_strings(call, [&](int64_t i, TextWriter& out) {
    Text text = text_operand(call, 0, i);
    if (text.size > 0 && text.size % 4 == 0 && text.data[text.size - 1] == '=') {
      text.size -= text.data[text.size - 2] == '=' ? 2 : 1;
    }
    if (text.size % 4 == 1) return call.fail("string ", i, " has a length that base64 cannot have");
    uint32_t bits = 0;
    for (int64_t at = 0; at < text.size; ++at) {
      const int value = base64_value(text.data[at]);
      if (value < 0) return call.fail("string ", i, " is not URL-safe base64 at byte ", at);
      bits = bits << 6 | static_cast<uint32_t>(value);
      if (at % 4 != 0) out.add(static_cast<char>(bits >> (6 - 2 * (at % 4))));
    }
    return kOk;
  });
}

}  // namespace
}  // namespace ingot::rt

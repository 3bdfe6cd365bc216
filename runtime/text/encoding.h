// The text encodings that the Unicode kernels read and write.
#pragma once

#include "runtime/text/utf8.h"

namespace ingot::rt {
namespace {

enum class Encoding : int64_t { Utf8, Utf16Be, Utf16Le, Utf32Be, Utf32Le, Latin1, Ascii };
enum class OnMalformed : int64_t { Replace, Ignore, Fail };

// An operand of the Unicode kernels.
struct UnicodeOptions {
  Encoding from, to;
  OnMalformed on_malformed;
  int64_t replacement, replaces_controls;
};

// Reads a unit of UTF-16 or UTF-32.
inline int32_t read_code_unit(Text text, int64_t& at, Encoding encoding) {
  const int64_t width = encoding <= Encoding::Utf16Le ? 2 : 4, start = at;
  const bool big_endian = encoding == Encoding::Utf16Be || encoding == Encoding::Utf32Be;
  at = start + width < text.size ? start + width : text.size;
  if (at - start < width) return kMalformed;
  uint32_t unit = 0;
  for (int64_t i = 0; i < width; ++i) unit = unit << 8 | byte_at(text, big_endian ? start + i : at - 1 - i);
  return unit <= uint32_t{kLastCodePoint} ? static_cast<int32_t>(unit) : kMalformed;
}

inline int32_t read_code_point(Text text, int64_t& at, Encoding encoding) {
  if (encoding == Encoding::Utf8) return read_utf8(text, at);
  if (encoding >= Encoding::Latin1) {
    const uint8_t byte = byte_at(text, at++);
    return byte < 0x80 || encoding == Encoding::Latin1 ? byte : kMalformed;
  }
  const int32_t unit = read_code_unit(text, at, encoding);
  if (!is_surrogate(unit)) return unit;
  if (encoding > Encoding::Utf16Le || unit >= 0xdc00) return kMalformed;
  int64_t after = at;
  const int32_t second = read_code_unit(text, after, encoding);
  const bool is_pair = is_surrogate(second) && second >= 0xdc00;
  if (is_pair || second == kMalformed) at = after;
  return is_pair ? 0x10000 + ((unit - 0xd800) << 10) + (second - 0xdc00) : kMalformed;
}

// TensorFlow writes only UTF-8, UTF-16-BE and UTF-32-BE.
inline void write_code_point(TextWriter& out, int32_t code, Encoding encoding) {
  if (encoding == Encoding::Utf8) return write_utf8(out, code);
  auto units = static_cast<uint32_t>(code);
  if (encoding == Encoding::Utf16Be && code >= 0x10000) {
    units = 0xd800dc00 | (units - 0x10000) >> 10 << 16 | (units & 0x3ff);
  }
  for (int shift = encoding == Encoding::Utf16Be && code < 0x10000 ? 8 : 24; shift >= 0; shift -= 8) {
    out.add(static_cast<char>(units >> shift));
  }
}

}  // namespace
}  // namespace ingot::rt

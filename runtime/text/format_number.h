// Numbers as text, as printf writes them in the "C" locale.
#pragma once

#include "runtime/text/decimal.h"
#include "runtime/text/text.h"

namespace ingot::rt {
namespace {

// The parts of a printf directive.
struct NumberFormat {
  // 'f', 'e' or 'g'; only for floats.
  char conversion = 'f';
  // One of ' ', '+', '-', '0' and '#', or none.
  char flag = '\0';
  int64_t width = 0;
  int64_t precision = 6;
};

// Widens what was written since `start`. Zeros go after the sign.
inline void pad_field(TextWriter& out, int64_t start, const NumberFormat& format, bool zeros_allowed) {
  const int64_t end = out.size(), missing = format.width - (end - start);
  out.repeat(' ', missing);
  if (missing <= 0 || format.flag == '-' || out.failed()) return;
  const bool zeros = format.flag == '0' && zeros_allowed;
  if (zeros && out.data()[start] == '-') ++start;
  __builtin_memmove(out.data() + start + missing, out.data() + start, static_cast<size_t>(end - start));
  __builtin_memset(out.data() + start, zeros ? '0' : ' ', static_cast<size_t>(missing));
}

inline void write_sign(TextWriter& out, bool negative, const NumberFormat& format) {
  if (negative || format.flag == '+' || format.flag == ' ') out.add(negative ? '-' : format.flag);
}

inline void write_digits(TextWriter& out, uint64_t number) {
  char digits[20];
  int64_t start = sizeof digits;
  do {
    digits[--start] = static_cast<char>('0' + number % 10);
    number /= 10;
  } while (number != 0);
  out.add(text_from({digits, sizeof digits}, start));
}

inline void write_integer(TextWriter& out, uint64_t bits, bool is_signed, const NumberFormat& format = {}) {
  const int64_t start = out.size();
  const bool negative = is_signed && bits >> 63 != 0;
  if (is_signed) write_sign(out, negative, format);
  write_digits(out, negative ? 0 - bits : bits);
  pad_field(out, start, format, true);
}

// Writes the digits with the point after the first `point` of them.
inline void write_fixed(TextWriter& out, const Decimal& number, int64_t point, int64_t decimals, bool always_point) {
  if (point <= 0) out.add('0');
  for (int64_t i = 0; i < point; ++i) out.add(static_cast<char>('0' + number.digit(i)));
  if (decimals > 0 || always_point) out.add('.');
  for (int64_t i = 0; i < decimals; ++i) out.add(static_cast<char>('0' + number.digit(point + i)));
}

inline void write_magnitude(TextWriter& out, Decimal& number, const NumberFormat& format) {
  const bool alternate = format.flag == '#';
  if (format.conversion == 'f') {
    number.round(number.point + format.precision);
    return write_fixed(out, number, number.is_zero() ? 0 : number.point, format.precision, alternate);
  }
  const bool general = format.conversion == 'g';
  int64_t digits = general && format.precision > 0 ? format.precision : format.precision + 1;
  number.round(digits);
  const int64_t exponent = number.is_zero() ? 0 : number.point - 1;
  const bool fixed = general && exponent >= -4 && exponent < digits;
  if (general && !alternate) digits = number.count();
  const int64_t point = fixed ? exponent + 1 : 1;
  write_fixed(out, number, point, digits - point, alternate);
  if (fixed) return;
  out.add(exponent < 0 ? "e-" : "e+");
  if (exponent > -10 && exponent < 10) out.add('0');
  write_digits(out, static_cast<uint64_t>(exponent < 0 ? -exponent : exponent));
}

inline void write_float(TextWriter& out, double value, const NumberFormat& format) {
  const int64_t start = out.size();
  const auto bits = read_unaligned<uint64_t>(&value);
  const uint64_t leading_one = uint64_t{1} << 52, fraction = bits & (leading_one - 1);
  const auto exponent = static_cast<int32_t>(bits >> 52 & 0x7ff);
  write_sign(out, bits >> 63 != 0, format);
  if (exponent == 0x7ff) {
    out.add(fraction != 0 ? "nan" : "inf");
  } else {
    Decimal number(exponent ? leading_one | fraction : fraction, (exponent ? exponent : 1) - 1075);
    write_magnitude(out, number, format);
  }
  pad_field(out, start, format, exponent != 0x7ff);
}

}  // namespace
}  // namespace ingot::rt

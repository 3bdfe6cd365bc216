// Numbers from text, by TensorFlow's rules: spaces around and a sign are fine, and anything else left over is not.
#pragma once

#include "runtime/text/decimal.h"
#include "runtime/text/text.h"

namespace ingot::rt {
namespace {

// Removes a leading sign, and says whether it was a minus.
inline bool take_sign(Text& text) {
  const bool negative = text.size > 0 && text.data[0] == '-';
  if (negative || (text.size > 0 && text.data[0] == '+')) text = text_from(text, 1);
  return negative;
}

// `word` is in lower case, and matches either case.
inline bool take_word(Text& text, const char* word) {
  int64_t at = 0;
  for (; word[at] != '\0'; ++at) {
    if (at == text.size) return false;
    const char byte = text.data[at];
    if ((byte >= 'A' && byte <= 'Z' ? byte | 0x20 : byte) != word[at]) return false;
  }
  text = text_from(text, at);
  return true;
}

template <typename T>
bool parse_integer(Text text, T& result) {
  constexpr bool kSigned = static_cast<T>(-1) < 0;
  text = strip_spaces(text);
  const bool negative = take_sign(text);
  if (text.size == 0 || (negative && !kSigned)) return false;
  const uint64_t limit = (UINT64_MAX >> (64 - 8 * sizeof(T) + kSigned)) + negative;
  uint64_t magnitude = 0;
  for (int64_t i = 0; i < text.size; ++i) {
    if (!is_ascii_digit(text.data[i]) || magnitude > UINT64_MAX / 10) return false;
    if (__builtin_add_overflow(magnitude * 10, byte_at(text, i) - uint64_t{'0'}, &magnitude)) return false;
  }
  result = static_cast<T>(negative ? 0 - magnitude : magnitude);
  return magnitude <= limit;
}

// 16 for what is no digit.
inline int32_t hex_digit_value(char byte) {
  if (is_ascii_digit(byte)) return byte - '0';
  return (byte | 0x20) >= 'a' && (byte | 0x20) <= 'f' ? (byte | 0x20) - 'a' + 10 : 16;
}

// Reads DIGITS[.DIGITS][MARK[SIGN]DIGITS], giving each digit to `take(value, is_after_the_point)`.
template <typename Take>
bool read_float_syntax(Text text, int32_t base, const char* exponent_mark, int64_t& exponent, Take take) {
  bool has_point = false, has_digit = false;
  for (; text.size > 0; text = text_from(text, 1)) {
    const int32_t value = hex_digit_value(text.data[0]);
    if (value < base) {
      take(static_cast<uint8_t>(value), has_point);
      has_digit = true;
    } else if (text.data[0] == '.' && !has_point) {
      has_point = true;
    } else {
      break;
    }
  }
  if (!take_word(text, exponent_mark)) return has_digit && text.size == 0;
  const bool negative = take_sign(text);
  for (int64_t i = 0; i < text.size; ++i) {
    if (!is_ascii_digit(text.data[i])) return false;
    if (exponent < int64_t{1} << 40) exponent = exponent * 10 + (text.data[i] - '0');
  }
  if (negative) exponent = -exponent;
  return has_digit && text.size > 0;
}

// Past these limits every type has overflowed or vanished.
inline int32_t clamp_exponent(int64_t exponent) {
  return static_cast<int32_t>(exponent < -1200 ? -1200 : exponent > 1200 ? 1200 : exponent);
}

inline bool read_decimal(Text text, Decimal& number) {
  int64_t exponent = 0, point = 0;
  const bool valid = read_float_syntax(text, 10, "e", exponent, [&](uint8_t digit, bool after_point) {
    if (digit == 0 && number.is_zero()) {
      point -= after_point;
    } else {
      number.append(digit);
      point += !after_point;
    }
  });
  number.point = clamp_exponent(point + exponent);
  return valid;
}

inline bool read_hexadecimal(Text text, Decimal& number) {
  int64_t exponent = 0, shift = 0;
  uint64_t mantissa = 0;
  const bool valid = read_float_syntax(text, 16, "p", exponent, [&](uint8_t digit, bool after_point) {
    // Digits past the sixtieth bit only break ties.
    const bool fits = mantissa >> 60 == 0;
    mantissa = fits ? mantissa << 4 | digit : mantissa | (digit != 0);
    shift += 4 * (!fits - after_point);
  });
  number = Decimal(mantissa, clamp_exponent(shift + exponent));
  return valid;
}

// Whether `text` is nothing, or a payload such as "(1f)".
inline bool is_nan_suffix(Text text) {
  for (int64_t i = 1; i + 1 < text.size; ++i) {
    const char byte = text.data[i];
    if (!is_ascii_digit(byte) && byte != '_' && ((byte | 0x20) < 'a' || (byte | 0x20) > 'z')) return false;
  }
  return text.size == 0 || (text.size >= 2 && text.data[0] == '(' && text.data[text.size - 1] == ')');
}

template <typename T>
T nearest_float(Decimal& number) {
  constexpr bool kIsDouble = sizeof(T) == 8;
  // If the digits and the power of ten are both exact in T, one operation rounds correctly.
  const int32_t power = number.point - number.count(), exact_power = kIsDouble ? 22 : 10;
  if (number.count() <= (kIsDouble ? 15 : 7) && power >= -exact_power && power <= exact_power) {
    T digits = 0, scale = 1;
    for (int32_t i = 0; i < number.count(); ++i) digits = digits * 10 + number.digit(i);
    for (int32_t i = 0; i < power || i < -power; ++i) scale *= 10;
    return power < 0 ? digits / scale : digits * scale;
  }
  const uint64_t bits = kIsDouble ? number.to_binary(52, 11) : number.to_binary(23, 8);
  return read_unaligned<T>(&bits);
}

template <typename T>
bool parse_float(Text text, T& result) {
  text = strip_spaces(text);
  const bool negative = take_sign(text);
  bool valid = false;
  if (take_word(text, "infinity") || take_word(text, "inf")) {
    result = static_cast<T>(__builtin_inff());
    valid = text.size == 0;
  } else if (take_word(text, "nan")) {
    result = static_cast<T>(__builtin_nanf(""));
    valid = is_nan_suffix(text);
  } else {
    Decimal number;
    valid = take_word(text, "0x") ? read_hexadecimal(text, number) : read_decimal(text, number);
    result = nearest_float<T>(number);
  }
  if (negative) result = -result;
  return valid;
}

}  // namespace
}  // namespace ingot::rt

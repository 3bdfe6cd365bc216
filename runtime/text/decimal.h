// Exact decimal arithmetic, for reading and writing floats as strtod and printf do, without them or their locale.
#pragma once

#include <stdint.h>

namespace ingot::rt {
namespace {

// The number 0.DIGITS * 10^point. It holds any double exactly; of a longer number it remembers that digits were lost.
class Decimal {
 public:
  int32_t point = 0;

  Decimal() = default;
  // mantissa * 2^exponent
  Decimal(uint64_t mantissa, int32_t exponent) {
    prepend(mantissa);
    scale(exponent);
  }

  bool is_zero() const { return count_ == 0; }
  int32_t count() const { return count_; }
  uint8_t digit(int64_t index) const { return index >= 0 && index < count_ ? digits_[index] : 0; }

  // The first digit must not be zero.
  void append(uint8_t digit) {
    if (count_ < kCapacity) {
      digits_[count_++] = digit;
    } else if (digit != 0) {
      lost_digits_ = true;
    }
  }

  // Multiplies by 2^exponent.
  void scale(int32_t exponent) {
    while (exponent != 0 && !is_zero()) {
      const int32_t step = exponent > kMaxStep ? kMaxStep : exponent < -kMaxStep ? -kMaxStep : exponent;
      step > 0 ? multiply(step) : divide(-step);
      exponent -= step;
    }
    trim();
  }

  // Keeps the first `kept` digits. A tie goes to the even neighbour.
  void round(int64_t kept) {
    trim();
    if (kept >= count_) return;
    const bool is_tie = digit(kept) == 5 && kept + 1 == count_ && !lost_digits_;
    const bool up = is_tie ? digit(kept - 1) % 2 == 1 : digit(kept) >= 5;
    count_ = kept < 0 ? 0 : static_cast<int32_t>(kept);
    if (up) {
      while (count_ > 0 && digits_[count_ - 1] == 9) --count_;
      count_ > 0 ? void(++digits_[count_ - 1]) : prepend(1);
    }
    trim();
  }

  // The bits of the nearest IEEE number with these field widths. Consumes the value.
  uint64_t to_binary(int32_t fraction_bits, int32_t exponent_bits) {
    const uint64_t infinity = ((uint64_t{1} << exponent_bits) - 1) << fraction_bits;
    if (is_zero() || point < -330) return 0;
    if (point > 310) return infinity;
    // Bring the value into [1/2, 1). 2^3 < 10, so scaling up never overshoots.
    int32_t exponent = 0;
    while (point != 0 || digits_[0] < 5) {
      const int32_t step = point == 0 ? 1 : -3 * point;
      scale(step);
      exponent -= step;
    }
    const int32_t above_subnormal = exponent + (1 << (exponent_bits - 1)) - 3;
    scale(fraction_bits + 1 + (above_subnormal < 0 ? above_subnormal : 0));
    round(point);
    uint64_t bits = 0;
    for (int32_t i = 0; i < point; ++i) bits = bits * 10 + digit(i);
    // The mantissa's leading one, and any carry from rounding, add to the exponent field.
    if (above_subnormal > 0) bits += static_cast<uint64_t>(above_subnormal) << fraction_bits;
    return bits < infinity ? bits : infinity;
  }

 private:
  static constexpr int32_t kCapacity = 800;
  // 10 * 2^kMaxStep fits 64 bits.
  static constexpr int32_t kMaxStep = 60;

  void trim() {
    while (count_ > 0 && digits_[count_ - 1] == 0) --count_;
  }

  void prepend(uint64_t number) {
    int32_t length = 0;
    for (uint64_t rest = number; rest != 0; rest /= 10) ++length;
    for (; count_ + length > kCapacity; --count_) lost_digits_ |= digits_[count_ - 1] != 0;
    __builtin_memmove(digits_ + length, digits_, static_cast<uint32_t>(count_));
    count_ += length;
    point += length;
    for (; length > 0; number /= 10) digits_[--length] = static_cast<uint8_t>(number % 10);
  }

  void multiply(int32_t shift) {
    uint64_t carry = 0;
    for (int32_t i = count_ - 1; i >= 0; --i) {
      carry += uint64_t{digits_[i]} << shift;
      digits_[i] = static_cast<uint8_t>(carry % 10);
      carry /= 10;
    }
    prepend(carry);
  }

  // Long division in place: the quotient's digits trail those that are read.
  void divide(int32_t shift) {
    const int32_t length = count_;
    uint64_t rest = 0;
    count_ = 0;
    for (int32_t read = 0; read < length || rest != 0; ++read) {
      rest = rest * 10 + (read < length ? digits_[read] : 0);
      const auto quotient = static_cast<uint8_t>(rest >> shift);
      rest &= (uint64_t{1} << shift) - 1;
      is_zero() && quotient == 0 ? void(--point) : append(quotient);
    }
  }

  uint8_t digits_[kCapacity];
  int32_t count_ = 0;
  bool lost_digits_ = false;
};

}  // namespace
}  // namespace ingot::rt

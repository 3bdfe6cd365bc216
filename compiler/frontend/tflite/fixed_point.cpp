#include "compiler/frontend/tflite/fixed_point.h"

#include <cmath>

namespace ingot::tflite {

using namespace ir;

namespace {

Expr word(int64_t number) { return integer(DType::I32, number); }

Expr fixed(double real, int integer_bits) {
  return word(std::min<int64_t>(std::llround(std::ldexp(real, 31 - integer_bits)), INT32_MAX));
}

Expr shift_saturating(const Expr& x, const Expr& count) {
  const Expr limit = word(INT32_MAX) >> count;
  return select(greater(x, limit), word(INT32_MAX), select(less(x, -limit), word(INT32_MIN), x << count));
}

Expr shift_saturating(const Expr& x, int count) { return shift_saturating(x, word(count)); }

// The mean of two numbers that are not negative, rounded up.
Expr half_sum(const Expr& a, const Expr& b) { return (a >> 1) + (b >> 1) + ((a | b) & 1); }

// Q0 in [-1/4, 0), by Taylor's series about -1/8.
Expr exp_near_zero(const Expr& a) {
  const Expr x = a + fixed(0.125, 0);
  const Expr square = mul_high(x, x), cube = mul_high(square, x), fourth = mul_high(square, square);
  const Expr higher_terms = round_shift(mul_high(round_shift(fourth, 2) + cube, fixed(1.0 / 3, 0)) + square, 1);
  const Expr centre = fixed(std::exp(-0.125), 0);
  return centre + mul_high(centre, x + higher_terms);
}

// 2 / (1 + a) as Q2, for Q0 in [0, 1), by Newton's method.
Expr twice_inverse(const Expr& a) {
  const Expr half_divisor = half_sum(a, fixed(1, 0));
  Expr x = fixed(48.0 / 17, 2) + mul_high(half_divisor, fixed(-32.0 / 17, 2));
  for (int step = 0; step < 3; ++step) x = x + (mul_high(x, fixed(1, 2) - mul_high(half_divisor, x)) << 2);
  return x;
}

// 1 / (1 + a), both Q0.
Expr inverse(const Expr& a) { return shift_saturating(twice_inverse(a), 1); }

}  // namespace

Expr headroom(const Expr& x) {
  Expr count = word(0), shifted = x;
  for (int step = 16; step > 0; step /= 2) {
    const Expr amount = select(less(shifted, 1 << (31 - step)), word(step), word(0));
    count = count + amount;
    shifted = shifted << amount;
  }
  return count;
}

// The part within a quarter of zero goes to the series, and each higher bit contributes a constant factor.
Expr exp_of_negative(const Expr& x, int integer_bits) {
  const int quarter = 1 << (29 - integer_bits);
  const Expr near = (x & (quarter - 1)) - quarter, rest = near - x;
  Expr result = exp_near_zero(near << integer_bits);
  for (int power = -2; power < integer_bits; ++power) {
    const Expr has_bit = not_equal(rest & (quarter << (power + 2)), 0);
    result = select(has_bit, mul_high(result, fixed(std::exp(-std::ldexp(1, power)), 0)), result);
  }
  return select(equal(x, 0), fixed(1, 0), result);
}

Expr fixed_logistic(const Expr& x, int integer_bits) {
  const Expr upper = inverse(exp_of_negative(minimum(x, -x), integer_bits));
  return select(equal(x, 0), fixed(0.5, 0), select(greater(x, 0), upper, fixed(1, 0) - upper));
}

// One more integer bit doubles the number.
Expr fixed_tanh(const Expr& x, int integer_bits) {
  const Expr upper =
      shift_saturating(twice_inverse(exp_of_negative(minimum(x, -x), integer_bits + 1)) - fixed(1, 2), 2);
  return select(equal(x, 0), x, select(greater(x, 0), upper, -upper));
}

// Splits x into a power of sqrt(2) and a factor r near 2^(-1/4), whose logarithm is a quotient of polynomials.
Expr fixed_log(const Expr& x) {
  constexpr int kInputBits = 12, kSumBits = 6;
  const Expr root_half = fixed(std::sqrt(0.5), 0), centre = fixed(std::pow(2, -0.25), 0),
             quarter = fixed(0.25, kSumBits);
  const Expr odd_shift = headroom(x), even_shift = headroom(mul_high(x, root_half));
  const Expr r = minimum(shift_saturating(mul_high(x << odd_shift, root_half), 1), shift_saturating(x, even_shift));
  const Expr power = maximum(((kInputBits - 1 - odd_shift) << (31 - kSumBits)) + quarter,
                             ((kInputBits - even_shift) << (31 - kSumBits)) - quarter);

  const Expr p = half_sum(r, centre), q = (r - centre) * 2, q_squared = mul_high(q, q);
  const Expr numerator = mul_high(q, r) + mul_high(mul_high(q, q_squared), 117049297);
  const Expr denominator_less_one =
      mul_high(p, q + 1057819769 + mul_high(q_squared, 127690142)) + mul_high(q, 638450708);
  const Expr quotient = mul_high(round_shift(numerator, kSumBits), inverse(denominator_less_one));
  return shift_saturating(mul_high(power, fixed(std::log(2), 0)) + quotient, 1);
}

Scaled reciprocal(const Expr& x, int integer_bits) {
  const Expr shift = headroom(x);
  // The leading 1 is shifted into the sign bit, and dropped.
  return {inverse(((x << shift) << 1) & INT32_MAX), shift + (1 - integer_bits)};
}

// Scales by a power of 4 into [1/4, 1) as Q3, and takes five of Newton's steps from 1.
Scaled reciprocal_root(const Expr& x) {
  const Expr pairs = (headroom(maximum(x, 1)) >> 1) - 1;
  const Expr half_x = round_shift(select(less(pairs, 0), x >> 2, x << (2 * pairs)) >> 1, 1);
  Expr y = fixed(1, 3);
  for (int step = 0; step < 5; ++step) {
    const Expr cube = shift_saturating(mul_high(mul_high(y, y), y), 6);
    y = shift_saturating(mul_high(y, fixed(1.5, 3)) - mul_high(half_x, cube), 3);
  }
  const Expr exponent = pairs - 11;
  const Expr fraction = mul_high(y, fixed(std::sqrt(0.5), 0)) << maximum(exponent, 0);
  const Expr is_small = less_equal(x, 1);
  return {select(is_small, fixed(1, 0), fraction), select(is_small, word(0), minimum(exponent, 0))};
}

}  // namespace ingot::tflite

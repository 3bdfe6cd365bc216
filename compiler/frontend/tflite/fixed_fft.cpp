#include "compiler/frontend/tflite/fixed_fft.h"

#include <bit>
#include <cmath>
#include <numbers>

namespace ingot::tflite {

using namespace ir;

namespace {

struct Complex {
  Expr real, imaginary;

  Expr part(const Expr& which) const { return select(equal(which, 0), real, imaginary); }
};

Complex load_complex(Value* tensor, const Exprs& position) {
  return {load(tensor, join_axes({position, {0}})), load(tensor, join_axes({position, {1}}))};
}

Complex choose(const Expr& condition, const Complex& a, const Complex& b) {
  return {select(condition, a.real, b.real), select(condition, a.imaginary, b.imaginary)};
}

Complex operator+(const Complex& a, const Complex& b) { return {a.real + b.real, a.imaginary + b.imaginary}; }
Complex operator-(const Complex& a, const Complex& b) { return {a.real - b.real, a.imaginary - b.imaginary}; }

// Integers are fractions of their largest value. Sums wrap, and products are rounded.
class Transform {
 public:
  Transform(Builder& b, DType dtype, int64_t points, bool is_inverse)
      : b_(b),
        dtype_(dtype),
        wide_(dtype == DType::I16   ? DType::I32
              : dtype == DType::I32 ? DType::I64
                                    : dtype),
        points_(points),
        direction_(is_inverse ? 1 : -1) {}

  // Of [rows, points, 2]. Before a stage there are `count` transforms of `size` points, as [rows, count, size, 2].
  Value* run(Value* x) const {
    const Expr rows = x->size(0);
    Value* twiddles =
        phases(points_, [&](int64_t n) { return 2.0 * static_cast<double>(n) / static_cast<double>(points_); });
    for (int64_t size = 1; size < points_;) {
      const int radix = size == 1 && std::countr_zero(static_cast<uint64_t>(points_)) % 2 == 1 ? 2 : 4;
      const int64_t count = points_ / size / radix;
      x = b_.reshape(x, {rows, radix, count, size, 2});
      Value* turned = b_.compute(x->shape(), [&](const Exprs& i) {
        const Complex point = divide(load_complex(x, axes_between(i, 0, 4)), radix);
        return choose(equal(i[1], 0), point, multiply(point, load_complex(twiddles, {i[1] * i[3] * count}))).part(i[4]);
      });
      x = b_.compute({rows, count, radix, size, 2}, [&](const Exprs& i) {
        const auto input = [&](int n) { return load_complex(turned, {i[0], n, i[1], i[3]}); };
        const Expr is_even = equal(i[2] % 2, 0);
        if (radix == 2) return choose(is_even, input(0) + input(1), input(0) - input(1)).part(i[4]);
        const Complex across = input(1) - input(3);
        const Complex first = choose(is_even, input(0) + input(2), input(0) - input(2));
        const Complex second =
            choose(is_even, input(1) + input(3), {across.imaginary * -direction_, across.real * direction_});
        return choose(less(i[2], 2), first + second, first - second).part(i[4]);
      });
      size *= radix;
    }
    return b_.reshape(x, {rows, points_, 2});
  }

  // A real transform is a complex one of half the length, whose points k and `points - k` are then mixed. These are
  // the two terms of that.
  std::pair<Complex, Complex> mix(Value* x, const Expr& row, const Expr& k) const {
    Value* twiddles =
        phases(points_ / 2 + 1, [&](int64_t n) { return static_cast<double>(n) / static_cast<double>(points_) + 0.5; });
    const Complex far = load_complex(x, {row, points_ - k});
    const Complex near = divide(load_complex(x, {row, k}), 2), mirrored = divide({far.real, -far.imaginary}, 2);
    return {near + mirrored, multiply(near - mirrored, load_complex(twiddles, {k}))};
  }

  Complex divide(const Complex& x, int divisor) const {
    if (is_float(dtype_)) return x;
    const auto share = static_cast<int64_t>(highest_bits(dtype_)) / divisor;
    return {narrow(widen(x.real) * share), narrow(widen(x.imaginary) * share)};
  }

  // (a + sign * b) / 2, which for int16 does not wrap.
  Expr half_sum(const Expr& a, int sign, const Expr& b) const {
    if (is_float(dtype_)) return (a + b * sign) * 0.5;
    return cast(dtype_, (cast(DType::I32, a) + cast(DType::I32, b) * sign) >> 1);
  }

 private:
  Expr widen(const Expr& x) const { return cast(wide_, x); }

  Expr narrow(const Expr& product) const {
    const int bits = 8 * byte_size(dtype_) - 1;
    return is_float(dtype_) ? product : cast(dtype_, (product + (int64_t{1} << (bits - 1))) >> bits);
  }

  Complex multiply(const Complex& x, const Complex& y) const {
    const Expr a = widen(x.real), b = widen(x.imaginary), c = widen(y.real), d = widen(y.imaginary);
    return {narrow(a * c - b * d), narrow(a * d + b * c)};
  }

  // [count, 2]: points on the unit circle, at angles that are given in half turns.
  Value* phases(int64_t count, FunctionRef<double(int64_t)> half_turns) const {
    std::vector<double> parts;
    for (int64_t n = 0; n < count; ++n) {
      const double angle = direction_ * std::numbers::pi * half_turns(n);
      for (const double part : {std::cos(angle), std::sin(angle)}) {
        parts.push_back(is_float(dtype_) ? part : std::floor(0.5 + static_cast<double>(highest_bits(dtype_)) * part));
      }
    }
    return b_.constant(Array::from_doubles(dtype_, {count, 2}, parts));
  }

  Builder& b_;
  DType dtype_, wide_;
  int64_t points_;
  int direction_;
};

}  // namespace

Value* real_fft(Builder& b, Value* signals, int64_t length) {
  const int64_t points = length / 2;
  const Expr rows = signals->size(0), nought = zero(signals->dtype());
  const Transform transform(b, signals->dtype(), points, false);
  Value* packed = transform.run(b.reshape(signals, {rows, points, 2}));
  return b.compute({rows, points + 1, 2}, [&](const Exprs& i) {
    const Expr k = minimum(i[1], points - i[1]), is_low = less(i[1], points / 2);
    const auto [even, odd] = transform.mix(packed, i[0], maximum(k, 1));
    const Complex low{transform.half_sum(even.real, 1, odd.real), transform.half_sum(even.imaginary, 1, odd.imaginary)};
    const Complex high{transform.half_sum(even.real, -1, odd.real),
                       transform.half_sum(odd.imaginary, -1, even.imaginary)};
    const Complex first = transform.divide(load_complex(packed, {i[0], 0}), 2);
    const Complex end{select(is_low, first.real + first.imaginary, first.real - first.imaginary), nought};
    return choose(equal(k, 0), end, choose(is_low, low, high)).part(i[2]);
  });
}

Value* inverse_real_fft(Builder& b, Value* spectra, int64_t length) {
  const int64_t points = length / 2;
  const Expr rows = spectra->size(0);
  const Transform transform(b, spectra->dtype(), points, true);
  Value* packed = b.compute({rows, points, 2}, [&](const Exprs& i) {
    const auto [even, odd] = transform.mix(spectra, i[0], minimum(i[1], points - i[1]));
    const Expr first = load(spectra, {i[0], 0, 0}), last = load(spectra, {i[0], points, 0});
    const Complex high{even.real - odd.real, odd.imaginary - even.imaginary};
    const Complex inner = choose(less(i[1], points / 2), even + odd, high);
    const Expr element = choose(equal(i[1], 0), transform.divide({first + last, first - last}, 2), inner).part(i[2]);
    return is_float(spectra->dtype()) ? element / length : element;
  });
  return b.reshape(transform.run(packed), {rows, length});
}

}  // namespace ingot::tflite

// What the factorisations are written in: real and complex scalars, dense rows, and a view of a row-major matrix.
#pragma once

#include "runtime/call.h"

namespace ingot::rt::linalg {
namespace {

struct Complex {
  float real, imaginary;
  constexpr Complex(float real_part = 0, float imaginary_part = 0) : real(real_part), imaginary(imaginary_part) {}
};

inline float real_part(Complex z) { return z.real; }
inline float real_part(float x) { return x; }
inline double real_part(double x) { return x; }

template <typename T>
using Real = decltype(real_part(T{}));

template <typename T>
constexpr bool kIsComplex = sizeof(T) != sizeof(Real<T>);
template <typename T>
constexpr auto kEpsilon = static_cast<Real<T>>(sizeof(Real<T>) == 4 ? 0x1p-23 : 0x1p-52);
// The least normal number.
template <typename T>
constexpr auto kTiny = static_cast<Real<T>>(sizeof(Real<T>) == 4 ? 0x1p-126 : 0x1p-1022);
template <typename T>
constexpr auto kNan = static_cast<Real<T>>(__builtin_nanf(""));

inline float root(float x) { return __builtin_sqrtf(x); }
inline double root(double x) { return __builtin_sqrt(x); }
inline float magnitude(float x) { return __builtin_fabsf(x); }
inline double magnitude(double x) { return __builtin_fabs(x); }
inline float conjugate(float x) { return x; }
inline double conjugate(double x) { return x; }

inline double wide_square(Complex z) { return double{z.real} * z.real + double{z.imaginary} * z.imaginary; }
inline float magnitude(Complex z) { return static_cast<float>(root(wide_square(z))); }
inline Complex conjugate(Complex z) { return {z.real, -z.imaginary}; }
inline bool operator==(Complex a, Complex b) { return a.real == b.real && a.imaginary == b.imaginary; }
inline Complex operator-(Complex z) { return {-z.real, -z.imaginary}; }
inline Complex operator+(Complex a, Complex b) { return {a.real + b.real, a.imaginary + b.imaginary}; }
inline Complex operator-(Complex a, Complex b) { return a + -b; }
inline Complex operator*(Complex a, Complex b) {
  return {a.real * b.real - a.imaginary * b.imaginary, a.real * b.imaginary + a.imaginary * b.real};
}
inline Complex operator/(Complex a, Complex b) {
  const double real = b.real / wide_square(b), imaginary = b.imaginary / wide_square(b);
  return {static_cast<float>(a.real * real + a.imaginary * imaginary),
          static_cast<float>(a.imaginary * real - a.real * imaginary)};
}

// sqrt(a^2 + b^2), without overflow.
template <typename R>
R hypotenuse(R a, R b) {
  const R scale = magnitude(a) + magnitude(b);
  return scale == 0 ? 0 : scale * root((a / scale) * (a / scale) + (b / scale) * (b / scale));
}

template <typename T>
void exchange(T& a, T& b) {
  const T first = a;
  a = b;
  b = first;
}

// The sum of x * conjugate(y). Separate totals let it vectorise.
template <typename T>
__attribute__((noinline)) T dot(const T* x, const T* y, int64_t count) {
  constexpr int kLanes = 8;
  T totals[kLanes] = {}, total = 0;
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    for (int lane = 0; lane < kLanes; ++lane) totals[lane] = totals[lane] + x[i + lane] * conjugate(y[i + lane]);
  }
  for (int lane = 0; i > 0 && lane < kLanes; ++lane) total = total + totals[lane];
  for (; i < count; ++i) total = total + x[i] * conjugate(y[i]);
  return total;
}

// y -= factor * x
template <typename T>
__attribute__((noinline)) void subtract_multiple(T* __restrict y, T factor, const T* x, int64_t count) {
  for (int64_t i = 0; i < count; ++i) y[i] = y[i] - factor * x[i];
}

template <typename T>
__attribute__((noinline)) void divide_all(T* x, T divisor, int64_t count) {
  for (int64_t i = 0; i < count; ++i) x[i] = x[i] / divisor;
}

template <typename T>
struct Matrix {
  T* data;
  int64_t rows, columns;

  T* operator[](int64_t row) const { return data + row * columns; }
  int64_t count() const { return rows * columns; }

  void copy_from(const Matrix& other) const { copy_bytes(data, other.data, count() * static_cast<int64_t>(sizeof(T))); }

  void fill(T element) const {
    for (int64_t i = 0; i < count(); ++i) data[i] = element;
  }

  void set_identity() const {
    fill(0);
    for (int64_t i = 0; i < rows && i < columns; ++i) (*this)[i][i] = 1;
  }

  // A matrix with no rows stands for one that nobody wants, and is left alone.
  void exchange_rows(int64_t a, int64_t b) const {
    for (int64_t i = 0; rows > 0 && a != b && i < columns; ++i) exchange((*this)[a][i], (*this)[b][i]);
  }

  // Divides by the largest magnitude, unless that is 0, and returns the divisor. That is NaN if any element is not
  // finite.
  Real<T> normalise() const {
    Real<T> largest = 0;
    for (int64_t i = 0; i < count(); ++i) {
      if (!__builtin_isfinite(magnitude(data[i]))) return kNan<T>;
      if (magnitude(data[i]) > largest) largest = magnitude(data[i]);
    }
    if (largest == 0) return 1;
    divide_all<T>(data, largest, count());
    return largest;
  }
};

// Matrix n of a tensor of rank 3.
template <typename T>
Matrix<T> matrix_of(const Tensor& batch, int64_t n) {
  return {batch.data<T>() + n * batch.size(1) * batch.size(2), batch.size(1), batch.size(2)};
}

// Its data is null if there is no memory.
template <typename T>
Matrix<T> temporary_matrix(Call& call, int64_t rows, int64_t columns) {
  return {call.temporary<T>(multiply_sizes(rows, columns)), rows, columns};
}

// A unitary 2 x 2 matrix that mixes two rows: (x, y) becomes (a x + b y, c x + d y).
template <typename T>
struct Rotation {
  T a, b, c, d;

  Rotation conjugated() const { return {conjugate(a), conjugate(b), conjugate(c), conjugate(d)}; }

  void apply(T& x, T& y) const {
    const T first = a * x + b * y;
    y = c * x + d * y;
    x = first;
  }

  __attribute__((noinline)) void apply_to_rows(const Matrix<T>& m, int64_t p, int64_t q) const {
    if (m.rows == 0) return;
    const Rotation local = *this;
    T* __restrict x = m[p], * __restrict y = m[q];
    for (int64_t i = 0, count = m.columns; i < count; ++i) local.apply(x[i], y[i]);
  }
};

// Selection sort, which moves the rows of two matrices with the values.
template <typename T>
void sort_with_rows(Real<T>* values, int64_t count, bool is_rising, const Matrix<T>& first, const Matrix<T>& second) {
  for (int64_t i = 0; i < count; ++i) {
    int64_t next = i;
    for (int64_t k = i + 1; k < count; ++k) {
      if (is_rising ? values[k] < values[next] : values[k] > values[next]) next = k;
    }
    exchange(values[i], values[next]);
    first.exchange_rows(i, next);
    second.exchange_rows(i, next);
  }
}

}  // namespace
}  // namespace ingot::rt::linalg

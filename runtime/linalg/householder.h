// Householder reflections, with LAPACK's and Eigen's signs. Columns are stored as rows here, so that they are dense.
#pragma once

#include "runtime/linalg/scalars.h"

namespace ingot::rt::linalg {
namespace {

// Finds H = I - tau v v*, with v[0] = 1, that leaves of `x` only a real first element. That replaces x[0], and the rest
// of v replaces the rest. Returns tau.
template <typename T>
T make_reflector(T* x, int64_t count) {
  const T first = x[0];
  const Real<T> rest = real_part(dot(x + 1, x + 1, count - 1));
  if (rest <= kTiny<T> && first == T(real_part(first))) return 0;
  const Real<T> length = root(real_part(first * conjugate(first)) + rest);
  x[0] = real_part(first) >= 0 ? -length : length;
  divide_all(x + 1, first - x[0], count - 1);
  return conjugate((x[0] - first) / x[0]);
}

template <typename T>
void reflect(T* x, T tau, const T* v, int64_t count) {
  const T factor = tau * (x[0] + dot(x + 1, v + 1, count - 1));
  x[0] = x[0] - factor;
  subtract_multiple(x + 1, factor, v + 1, count - 1);
}

// Leaves R and the reflectors in `columns`. With `order`, the longest column that remains is taken next, and `order`
// gets where each came from.
template <typename T>
void factor_qr(const Matrix<T>& columns, T* taus, int64_t* order) {
  const int64_t height = columns.columns;
  for (int64_t k = 0; order != nullptr && k < columns.rows; ++k) order[k] = k;
  for (int64_t k = 0; k < columns.rows && k < height; ++k) {
    if (order != nullptr) {
      int64_t longest = k;
      Real<T> most = 0;
      for (int64_t j = k; j < columns.rows; ++j) {
        const Real<T> square = real_part(dot(columns[j] + k, columns[j] + k, height - k));
        if (square > most) {
          most = square;
          longest = j;
        }
      }
      columns.exchange_rows(k, longest);
      exchange(order[k], order[longest]);
    }
    taus[k] = make_reflector(columns[k] + k, height - k);
    for (int64_t j = k + 1; j < columns.rows; ++j) reflect(columns[j] + k, taus[k], columns[k] + k, height - k);
  }
}

// Multiplies each row of `vectors` by Q. Reflector k is in row k of `reflectors`, from element k + `shift` on.
template <typename T>
void apply_reflectors(const Matrix<T>& vectors, const Matrix<T>& reflectors, const T* taus, int64_t count,
                      int64_t shift) {
  for (int64_t j = 0; j < vectors.rows; ++j) {
    int64_t end = vectors.columns;
    while (end > 0 && vectors[j][end - 1] == T(0)) --end;
    // Those that would meet only zeros are skipped.
    for (int64_t k = (end - shift < count ? end - shift : count) - 1; k >= 0; --k) {
      reflect(vectors[j] + k + shift, conjugate(taus[k]), reflectors[k] + k + shift, vectors.columns - k - shift);
    }
  }
}

}  // namespace
}  // namespace ingot::rt::linalg

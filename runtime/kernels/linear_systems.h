// Factorisations and substitutions that solve linear systems, on batches of matrices [batch, rows, columns].
#pragma once

#include "runtime/linalg/scalars.h"

namespace ingot::rt {
namespace linalg {
namespace {

// (Hermitian matrices, of which the lower triangle is read) -> L, and for each whether it is positive definite.
// The lower triangle of one that is not is NaN.
template <typename T>
Status cholesky(Call& call) {
  for (int64_t n = 0; n < call.operands[0].size(0); ++n) {
    const Matrix<T> a = matrix_of<T>(call.operands[0], n), l = matrix_of<T>(call.results[0], n);
    bool is_definite = true;
    l.fill(0);
    for (int64_t j = 0; j < a.rows && is_definite; ++j) {
      const Real<T> square = real_part(a[j][j] - dot(l[j], l[j], j)), diagonal = root(square < 0 ? 0 : square);
      is_definite = !(square <= 0);
      l[j][j] = diagonal;
      for (int64_t i = j + 1; i < a.rows; ++i) l[i][j] = (a[i][j] - dot(l[i], l[j], j)) / diagonal;
    }
    for (int64_t i = 0; !is_definite && i < a.rows; ++i) Matrix<T>{l[i], 1, i + 1}.fill(kNan<T>);
    call.results[1].data<bool>()[n] = is_definite;
  }
  return kOk;
}

// (square matrices) -> L below the diagonal and U, i32 the row that each came from, i32 the permutation's sign.
// Partial pivoting. A singular matrix gets a zero on the diagonal.
template <typename T>
Status lu(Call& call) {
  for (int64_t n = 0; n < call.operands[0].size(0); ++n) {
    const Matrix<T> a = matrix_of<T>(call.results[0], n);
    a.copy_from(matrix_of<T>(call.operands[0], n));
    int32_t *order = call.results[1].data<int32_t>() + n * a.rows, sign = 1;
    for (int32_t i = 0; i < a.rows; ++i) order[i] = i;
    for (int64_t k = 0; k < a.rows; ++k) {
      int64_t pivot = k;
      for (int64_t i = k + 1; i < a.rows; ++i) {
        if (magnitude(a[i][k]) > magnitude(a[pivot][k])) pivot = i;
      }
      if (a[pivot][k] == T(0)) continue;
      if (pivot != k) sign = -sign;
      a.exchange_rows(k, pivot);
      exchange(order[k], order[pivot]);
      for (int64_t i = k + 1; i < a.rows; ++i) {
        a[i][k] = a[i][k] / a[k][k];
        subtract_multiple(a[i] + k + 1, a[i][k], a[k] + k + 1, a.rows - k - 1);
      }
    }
    call.results[2].data<int32_t>()[n] = sign;
  }
  return kOk;
}

// (triangular matrices, right-hand sides, i64 [is lower, has ones on its diagonal], i64[batch] the matrix for each
// right-hand side) -> solutions
template <typename T>
Status substitute(Call& call) {
  const bool is_lower = call.operands[2].data<int64_t>()[0] != 0, has_ones = call.operands[2].data<int64_t>()[1] != 0;
  for (int64_t n = 0; n < call.operands[1].size(0); ++n) {
    const Matrix<T> a = matrix_of<T>(call.operands[0], call.operands[3].data<int64_t>()[n]);
    const Matrix<T> x = matrix_of<T>(call.results[0], n);
    x.copy_from(matrix_of<T>(call.operands[1], n));
    for (int64_t step = 0; step < a.rows; ++step) {
      const int64_t i = is_lower ? step : a.rows - 1 - step, known = is_lower ? 0 : i + 1;
      if (x.columns == 1 && !kIsComplex<T>) {
        x[i][0] = x[i][0] - dot(a[i] + known, x[known], step);
      } else {
        for (int64_t k = known; k < known + step; ++k) subtract_multiple(x[i], a[i][k], x[k], x.columns);
      }
      if (!has_ones) divide_all(x[i], a[i][i], x.columns);
    }
  }
  return kOk;
}

// ([batch, 3, size]: the diagonals above, on and below the main one, each by row; right-hand sides; i64 whether to
// pivot) -> solutions, which are NaN for a zero pivot.
template <typename T>
Status solve_tridiagonal(Call& call) {
  const bool pivots = *call.operands[2].data<int64_t>() != 0;
  const int64_t size = call.operands[0].size(2);
  // Row i of U, from its diagonal on.
  const Matrix<T> u = temporary_matrix<T>(call, size, 3);
  if (u.data == nullptr) return call.out_of_memory();
  for (int64_t n = 0; n < call.operands[0].size(0) && size > 0; ++n) {
    const Matrix<T> bands = matrix_of<T>(call.operands[0], n), x = matrix_of<T>(call.results[0], n);
    x.copy_from(matrix_of<T>(call.operands[1], n));
    u[0][0] = bands[1][0];
    u[0][1] = bands[0][0];
    u[0][2] = 0;
    for (int64_t i = 1; i < size; ++i) {
      T *above = u[i - 1], *row = u[i];
      row[0] = bands[2][i];
      row[1] = bands[1][i];
      row[2] = i + 1 < size ? bands[0][i] : T(0);
      if (pivots && magnitude(row[0]) > magnitude(above[0])) {
        u.exchange_rows(i - 1, i);
        x.exchange_rows(i - 1, i);
      }
      const T factor = row[0] / above[0];
      row[0] = row[1] - factor * above[1];
      row[1] = row[2] - factor * above[2];
      row[2] = 0;
      subtract_multiple(x[i], factor, x[i - 1], x.columns);
    }
    bool is_singular = false;
    for (int64_t i = size - 1; i >= 0; --i) {
      for (int64_t k = 1; k < 3 && i + k < size; ++k) subtract_multiple(x[i], u[i][k], x[i + k], x.columns);
      divide_all(x[i], u[i][0], x.columns);
      is_singular |= u[i][0] == T(0);
    }
    if (is_singular) x.fill(kNan<T>);
  }
  return kOk;
}

}  // namespace
}  // namespace linalg

namespace {

inline Status cholesky_f32(Call& call) { return linalg::cholesky<float>(call); }
inline Status cholesky_f64(Call& call) { return linalg::cholesky<double>(call); }
inline Status cholesky_c64(Call& call) { return linalg::cholesky<linalg::Complex>(call); }
inline Status lu_f32(Call& call) { return linalg::lu<float>(call); }
inline Status lu_f64(Call& call) { return linalg::lu<double>(call); }
inline Status lu_c64(Call& call) { return linalg::lu<linalg::Complex>(call); }
inline Status substitute_f32(Call& call) { return linalg::substitute<float>(call); }
inline Status substitute_f64(Call& call) { return linalg::substitute<double>(call); }
inline Status substitute_c64(Call& call) { return linalg::substitute<linalg::Complex>(call); }
inline Status solve_tridiagonal_f32(Call& call) { return linalg::solve_tridiagonal<float>(call); }
inline Status solve_tridiagonal_f64(Call& call) { return linalg::solve_tridiagonal<double>(call); }
inline Status solve_tridiagonal_c64(Call& call) { return linalg::solve_tridiagonal<linalg::Complex>(call); }

}  // namespace
}  // namespace ingot::rt

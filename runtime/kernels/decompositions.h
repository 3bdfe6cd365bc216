// QR, eigenvalue and singular value decompositions of batches of matrices. Operands and results are transposed: a row
// here is a column of the matrix. A result with no rows is not wanted, and its work is saved.
#pragma once

#include "runtime/linalg/householder.h"
#include "runtime/linalg/jacobi_svd.h"
#include "runtime/linalg/symmetric_eigen.h"

namespace ingot::rt {
namespace linalg {
namespace {

// (matrices) -> the first columns of Q, and R with reflectors under its diagonal
template <typename T>
Status qr(Call& call) {
  const int64_t width = call.operands[0].size(1), height = call.operands[0].size(2);
  T* taus = call.temporary<T>(width);
  if (taus == nullptr) return call.out_of_memory();
  for (int64_t n = 0; n < call.operands[0].size(0); ++n) {
    const Matrix<T> q = matrix_of<T>(call.results[0], n), r = matrix_of<T>(call.results[1], n);
    r.copy_from(matrix_of<T>(call.operands[0], n));
    factor_qr(r, taus, nullptr);
    q.set_identity();
    apply_reflectors(q, r, taus, width < height ? width : height, 0);
  }
  return kOk;
}

// (Hermitian matrices) -> real eigenvalues, rising; eigenvectors
template <typename T>
Status hermitian_eigen(Call& call) {
  const int64_t size = call.operands[0].size(1);
  const Matrix<T> a = temporary_matrix<T>(call, size, size), room = temporary_matrix<T>(call, 2, size);
  auto* below = call.temporary<Real<T>>(size);
  if (a.data == nullptr || room.data == nullptr || below == nullptr) return call.out_of_memory();
  for (int64_t n = 0; n < call.operands[0].size(0); ++n) {
    Real<T>* values = call.results[0].data<Real<T>>() + n * size;
    const Matrix<T> vectors = matrix_of<T>(call.results[1], n);
    a.copy_from(matrix_of<T>(call.operands[0], n));
    const Real<T> scale = a.normalise();
    if (scale != scale) return call.fail("matrix ", n, " has an element that is not finite");
    tridiagonalise(a, values, below, vectors, room);
    if (!diagonalise(values, below, size, vectors))
      return call.fail("the eigenvalues of matrix ", n, " do not converge");
    sort_with_rows(values, size, true, vectors, Matrix<T>{});
    for (int64_t i = 0; i < size; ++i) values[i] *= scale;
  }
  return kOk;
}

// (matrices that are no wider than high, i64 whether the triangular factor is to be taken by its adjoint) -> real
// singular values, falling; the first left singular vectors; the right ones. All are NaN if an element is not finite.
template <typename T>
Status svd(Call& call) {
  const int64_t width = call.operands[0].size(1), height = call.operands[0].size(2);
  const Matrix<T> a = temporary_matrix<T>(call, width, height), square = temporary_matrix<T>(call, width, width);
  const Matrix<T> turns = temporary_matrix<T>(call, call.results[1].size(1) > 0 ? width : 0, width);
  T* taus = call.temporary<T>(width);
  auto* order = call.temporary<int64_t>(width);
  if (!a.data || !square.data || !turns.data || !taus || !order) return call.out_of_memory();
  const bool takes_adjoint = *call.operands[1].data<int64_t>() != 0, is_tall = height > width;
  for (int64_t n = 0; n < call.operands[0].size(0); ++n) {
    const Matrix<Real<T>> values{call.results[0].data<Real<T>>() + n * width, 1, width};
    const Matrix<T> left = matrix_of<T>(call.results[1], n), right = matrix_of<T>(call.results[2], n);
    a.copy_from(matrix_of<T>(call.operands[0], n));
    const Real<T> scale = a.normalise();
    if (scale != scale) {
      values.fill(scale);
      left.fill(scale);
      right.fill(scale);
      continue;
    }
    // A tall matrix is first made square: A P = Q R.
    if (is_tall) factor_qr(a, taus, order);
    right.fill(0);
    for (int64_t j = 0; j < width; ++j) {
      if (right.rows > 0) right[j][is_tall ? order[j] : j] = 1;
      for (int64_t i = 0; i < width; ++i) {
        const T element = is_tall && i > j ? T(0) : a[j][i];
        takes_adjoint ? square[j][i] = conjugate(element) : square[i][j] = element;
      }
    }
    turns.set_identity();
    jacobi_svd(square, values.data, takes_adjoint ? right : turns, takes_adjoint ? turns : right);
    for (int64_t i = 0; i < width; ++i) values.data[i] *= scale;
    left.set_identity();
    for (int64_t j = 0; j < turns.rows; ++j) Matrix<T>{left[j], 1, width}.copy_from({turns[j], 1, width});
    if (is_tall) apply_reflectors(left, a, taus, width, 0);
  }
  return kOk;
}

}  // namespace
}  // namespace linalg

namespace {

inline Status qr_f32(Call& call) { return linalg::qr<float>(call); }
inline Status qr_f64(Call& call) { return linalg::qr<double>(call); }
inline Status qr_c64(Call& call) { return linalg::qr<linalg::Complex>(call); }
inline Status hermitian_eigen_f32(Call& call) { return linalg::hermitian_eigen<float>(call); }
inline Status hermitian_eigen_f64(Call& call) { return linalg::hermitian_eigen<double>(call); }
inline Status hermitian_eigen_c64(Call& call) { return linalg::hermitian_eigen<linalg::Complex>(call); }
inline Status svd_f32(Call& call) { return linalg::svd<float>(call); }
inline Status svd_f64(Call& call) { return linalg::svd<double>(call); }
inline Status svd_c64(Call& call) { return linalg::svd<linalg::Complex>(call); }

}  // namespace
}  // namespace ingot::rt

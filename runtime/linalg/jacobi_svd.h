// The singular value decomposition of a square matrix by two-sided Jacobi rotations. Pairs are taken in Eigen's order,
// and turned the same way, so that for small matrices the singular vectors get the signs that TensorFlow gives.
#pragma once

#include "runtime/linalg/scalars.h"

namespace ingot::rt::linalg {
namespace {

// Keeps U W V* the same while W becomes diagonal. The rows of `left` and `right` are the columns of U and V.
template <typename T>
struct JacobiSweeper {
  using R = Real<T>;
  Matrix<T> w, left, right;

  static T phase_of(T z) { return z == T(0) ? T(1) : z / magnitude(z); }

  void turn_rows(const Rotation<T>& turn, int64_t p, int64_t q) const {
    turn.apply_to_rows(w, p, q);
    turn.conjugated().apply_to_rows(left, p, q);
  }

  void turn_columns(const Rotation<T>& turn, int64_t p, int64_t q) const {
    for (int64_t i = 0; i < w.rows; ++i) turn.apply(w[i][p], w[i][q]);
    turn.apply_to_rows(right, p, q);
  }

  void make_block_real(int64_t p, int64_t q) const {
    if (const R length = hypotenuse(magnitude(w[p][p]), magnitude(w[q][p])); length > kTiny<T>) {
      const T c = w[p][p] / length, s = w[q][p] / length;
      turn_rows({conjugate(c), conjugate(s), -s, c}, p, q);
    }
    turn_columns({1, 0, 0, conjugate(phase_of(w[p][q]))}, p, q);
    turn_rows({1, 0, 0, conjugate(phase_of(w[q][q]))}, p, q);
  }

  // One rotation makes the block symmetric, and a second, on both sides, makes it diagonal.
  void clear_block(int64_t p, int64_t q) const {
    if constexpr (kIsComplex<T>) make_block_real(p, q);
    const R pp = real_part(w[p][p]), pq = real_part(w[p][q]), qp = real_part(w[q][p]), qq = real_part(w[q][q]);
    R c = 1, s = 0;
    if (magnitude(qp - pq) >= kTiny<T>) {
      const R length = hypotenuse(pp + qq, qp - pq) * (qp > pq ? 1 : -1);
      c = (pp + qq) / length;
      s = (qp - pq) / length;
    }
    const R off = c * pq + s * qq, half_gap = (c * pp + s * qp - (c * qq - s * pq)) / 2;
    const R length = hypotenuse(half_gap, off);
    const R tangent = magnitude(off) < kTiny<T> ? 0 : off / (half_gap + (half_gap > 0 ? length : -length));
    const R c2 = 1 / root(1 + tangent * tangent), s2 = tangent * c2;
    const R both_c = c * c2 - s * s2, both_s = s * c2 + c * s2;
    turn_rows({both_c, both_s, -both_s, both_c}, p, q);
    turn_columns({c2, s2, -s2, c2}, p, q);
  }

  // False once nothing is left to clear.
  bool sweep(R& largest) const {
    bool has_turned = false;
    for (int64_t p = 0; p < w.rows; ++p) {
      if (magnitude(w[p][p]) > largest) largest = magnitude(w[p][p]);
    }
    const R negligible = 2 * kEpsilon<T> * largest + kTiny<T>;
    for (int64_t p = 1; p < w.rows; ++p) {
      for (int64_t q = 0; q < p; ++q) {
        if (magnitude(w[p][q]) <= negligible && magnitude(w[q][p]) <= negligible) continue;
        clear_block(p, q);
        has_turned = true;
      }
    }
    return has_turned;
  }
};

// `w` must be finite, and is overwritten. `left` and `right` start as unitary matrices, or have no rows.
template <typename T>
void jacobi_svd(const Matrix<T>& w, Real<T>* values, const Matrix<T>& left, const Matrix<T>& right) {
  // Convergence is quadratic, and takes about ten.
  constexpr int kMaxSweeps = 100;
  const JacobiSweeper<T> sweeper{w, left, right};
  Real<T> largest = 0;
  for (int count = 0; count < kMaxSweeps && sweeper.sweep(largest);) ++count;
  for (int64_t i = 0; i < w.rows; ++i) {
    values[i] = magnitude(w[i][i]);
    if (left.rows > 0) divide_all(left[i], conjugate(sweeper.phase_of(w[i][i])), left.columns);
  }
  sort_with_rows(values, w.rows, false, left, right);
}

}  // namespace
}  // namespace ingot::rt::linalg

// Eigenvalues of a Hermitian matrix: reflections make it real and tridiagonal, and the QR algorithm with Wilkinson's
// shift makes that diagonal (Golub and Van Loan, section 8.3). The rows of `vectors` become the eigenvectors.
#pragma once

#include "runtime/linalg/householder.h"

namespace ingot::rt::linalg {
namespace {

// `a` is stored by columns, and is overwritten. `room` has two rows.
template <typename T>
void tridiagonalise(const Matrix<T>& a, Real<T>* diagonal, Real<T>* below, const Matrix<T>& vectors,
                    const Matrix<T>& room) {
  T *taus = room[0], *w = room[1];
  for (int64_t k = 0; k < a.rows; ++k) {
    diagonal[k] = real_part(a[k][k]);
    const int64_t count = a.rows - k - 1;
    if (count == 0) break;
    T* v = a[k] + k + 1;
    const T tau = taus[k] = make_reflector(v, count);
    below[k] = real_part(v[0]);
    v[0] = 1;
    // H A H* = A - v w* - w v*
    for (int64_t i = 0; i < count; ++i) w[i] = conjugate(tau) * dot(v, a[k + 1 + i] + k + 1, count);
    subtract_multiple(w, tau * dot(w, v, count) / T(2), v, count);
    for (int64_t j = 0; j < count; ++j) {
      subtract_multiple(a[k + 1 + j] + k + 1, conjugate(w[j]), v, count);
      subtract_multiple(a[k + 1 + j] + k + 1, conjugate(v[j]), w, count);
    }
  }
  vectors.set_identity();
  apply_reflectors(vectors, a, taus, a.rows - 1, 1);
  // Eigen has a formula of its own for this size, with the other sign.
  if (!kIsComplex<T> && a.rows == 3 && below[0] < 0 && !(taus[0] == T(0))) {
    below[0] = -below[0];
    if (vectors.rows > 0) divide_all(vectors[1], T(-1), 6);
  }
}

// One implicit QR step on rows `first` to `last`: a bulge is chased down the diagonal.
template <typename T>
void chase_bulge(Real<T>* diagonal, Real<T>* below, int64_t first, int64_t last, const Matrix<T>& vectors) {
  using R = Real<T>;
  const R half_gap = (diagonal[last - 1] - diagonal[last]) / 2, corner = below[last - 1];
  const R length = hypotenuse(half_gap, corner);
  const R shift = diagonal[last] - corner * (corner / (half_gap + (half_gap >= 0 ? length : -length)));
  R x = diagonal[first] - shift, bulge = below[first];
  for (int64_t k = first; k < last && bulge != 0; ++k) {
    const R radius = hypotenuse(x, bulge), c = x / radius, s = bulge / radius;
    const Rotation<R> turn{c, s, -s, c};
    R above = below[k];
    turn.apply(diagonal[k], below[k]);
    turn.apply(above, diagonal[k + 1]);
    turn.apply(diagonal[k], above);
    turn.apply(below[k], diagonal[k + 1]);
    if (k > first) below[k - 1] = radius;
    x = below[k];
    if (k + 1 < last) {
      bulge = s * below[k + 1];
      below[k + 1] *= c;
    }
    Rotation<T>{c, s, -s, c}.apply_to_rows(vectors, k, k + 1);
  }
}

// False if it does not converge.
template <typename T>
bool diagonalise(Real<T>* diagonal, Real<T>* below, int64_t size, const Matrix<T>& vectors) {
  for (int64_t last = size - 1, steps = 0; steps <= 30 * size; ++steps) {
    for (int64_t i = 0; i < last; ++i) {
      const Real<T> scaled = below[i] / kEpsilon<T>;
      if (magnitude(below[i]) < kTiny<T> || scaled * scaled <= magnitude(diagonal[i]) + magnitude(diagonal[i + 1]))
        below[i] = 0;
    }
    while (last > 0 && below[last - 1] == 0) --last;
    if (last <= 0) return true;
    int64_t first = last - 1;
    while (first > 0 && below[first - 1] != 0) --first;
    chase_bulge(diagonal, below, first, last, vectors);
  }
  return false;
}

}  // namespace
}  // namespace ingot::rt::linalg

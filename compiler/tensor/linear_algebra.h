// Linear algebra on the matrices in a tensor's last two axes, in f32, f64 or c64. The factorisations are runtime
// kernels.
#pragma once

#include "compiler/tensor/checker.h"

namespace ingot::tensor {

// The conjugate transpose.
ir::Value* adjoint_matrices(ir::Builder& b, ir::Value* matrices);
// Fails unless it holds square matrices. The result has one size for both axes.
ir::Value* square_matrices(Checker& checker, ir::Value* matrices);

// Functions that take square matrices trust that they are.

struct Cholesky {
  // NaN on and under the diagonal where the matrix is not positive definite.
  ir::Value* lower;
  ir::Value* is_definite;
};
// Reads only the lower triangle.
Cholesky factor_cholesky(ir::Builder& b, ir::Value* square);

struct Lu {
  // U, and under the diagonal L without its ones.
  ir::Value* factors;
  // i32: the matrix's row that each row of L U equals, and for each matrix that permutation's sign.
  ir::Value *order, *sign;
};
Lu factor_lu(ir::Builder& b, ir::Value* square);
void require_invertible(Checker& checker, const Lu& lu);

enum class Triangle { Lower, Upper, LowerWithOnes };
// These give X with A X = `sides`, and broadcast the axes before the matrices. `solve` fails for a singular matrix.
ir::Value* solve_triangular(Checker& checker, ir::Value* square, Triangle triangle, ir::Value* sides);
ir::Value* solve(Checker& checker, ir::Value* square, ir::Value* sides);
// `bands` is [..., 3, size]: each row's element after, on and before the diagonal. A zero pivot gives NaN.
ir::Value* solve_tridiagonal(Checker& checker, ir::Value* bands, ir::Value* sides, bool pivots);
ir::Value* invert(Checker& checker, ir::Value* square);
ir::Value* determinant(ir::Builder& b, ir::Value* square);

// Of an m x n matrix, with k = min(m, n): whether its unitary factors have k columns, are square, or are not computed.
enum class Vectors { Thin, Full, None };

struct Qr {
  ir::Value *q, *r;
};
Qr factor_qr(ir::Builder& b, ir::Value* matrices, Vectors vectors);

struct Eigen {
  // The values are real, and rise.
  ir::Value *values, *vectors;
};
// Reads only the lower triangle. Fails if that is not finite.
Eigen hermitian_eigen(ir::Builder& b, ir::Value* square, Vectors vectors);

struct Svd {
  // The values are real, and fall.
  ir::Value *values, *left, *right;
};
Svd factor_svd(ir::Builder& b, ir::Value* matrices, Vectors vectors);

}  // namespace ingot::tensor

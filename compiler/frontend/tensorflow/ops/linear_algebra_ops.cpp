// Solving, inverting and factorising batches of matrices.
#include "compiler/frontend/tensorflow/ops/common.h"
#include "compiler/tensor/complex_math.h"
#include "compiler/tensor/linear_algebra.h"

namespace ingot::tf {

using namespace ir;

namespace {

// In the type to compute in.
Value* matrices_input(OpContext& ctx, int index) {
  Value* matrices = typed_input(ctx, index, (kFloats | kComplex) & type_set(ctx.input(0)->dtype()));
  require_min_rank(ctx, matrices, 2);
  return cast_tensor(ctx.builder(), widened(matrices->dtype()), matrices);
}

Value* square_input(OpContext& ctx, int index = 0) { return square_matrices(ctx, matrices_input(ctx, index)); }

Value* adjoint_if_asked(OpContext& ctx, Value* matrices) {
  return ctx.node().get<bool>("adjoint", false) ? adjoint_matrices(ctx.builder(), matrices) : matrices;
}

void set_matrix_outputs(OpContext& ctx, Values outputs) {
  for (Value*& output : outputs) output = cast_tensor(ctx.builder(), ctx.input(0)->dtype(), output);
  ctx.set_outputs(outputs);
}

Exprs swap_last_two(Exprs position) {
  std::swap(position.back(), position[position.size() - 2]);
  return position;
}

void import_lu(OpContext& ctx) {
  const Lu lu = factor_lu(ctx.builder(), square_input(ctx));
  require_invertible(ctx, lu);
  set_matrix_outputs(ctx, {lu.factors});
  ctx.set_output(1, cast_tensor(ctx.builder(), ctx.dtype_attr("output_idx_type", DType::I32), lu.order));
}

void import_log_determinant(OpContext& ctx) {
  Builder& b = ctx.builder();
  const Lu lu = factor_lu(b, square_input(ctx));
  const DType dtype = lu.factors->dtype();
  const auto pivot = [&](const Exprs& i) { return load(lu.factors, join_axes({i, {i.back()}})); };
  Value* terms =
      b.compute(lu.order->shape(), [&](const Exprs& i) { return unary(ExprKind::Log, magnitude(pivot(i))); });
  Value* logarithm = reduce_axis(b, Reducer::Sum, terms, terms->rank() - 1);
  Value* phase = b.update(cast_tensor(b, dtype, lu.sign), terms->shape(), [&](const Exprs& i, Value* so_far) {
    const Exprs n(i.begin(), i.end() - 1);
    return Write{n, load(so_far, n) * (pivot(i) / cast(dtype, magnitude(pivot(i))))};
  });
  Value* sign = b.compute(phase->shape(), [&](const Exprs& n) {
    return select(is_finite(load(logarithm, n)), load(phase, n), zero(dtype));
  });
  set_matrix_outputs(ctx, {sign, logarithm});
}

void import_triangular_solve(OpContext& ctx) {
  const bool is_lower = ctx.node().get<bool>("lower", true) != ctx.node().get<bool>("adjoint", false);
  set_matrix_outputs(ctx, {solve_triangular(ctx, adjoint_if_asked(ctx, square_input(ctx)),
                                            is_lower ? Triangle::Lower : Triangle::Upper, matrices_input(ctx, 1))});
}

// Each row of `bands` is a diagonal, from the highest down. Its element i is in row i of the matrix.
void import_banded_solve(OpContext& ctx) {
  Builder& b = ctx.builder();
  Value *bands = matrices_input(ctx, 0), *sides = matrices_input(ctx, 1);
  const bool is_lower = ctx.node().get<bool>("lower", true), is_adjoint = ctx.node().get<bool>("adjoint", false);
  const Expr count = bands->size(-2);
  const Expr size =
      ctx.require_equal(bands->size(-1), sides->size(-2), "the sizes of the matrix and of the right-hand side");
  ctx.require(in_range(count - 1, size), "a matrix of size {} cannot have {} bands", {size, count});
  const Shape own = axes_between(bands->shape(), 0, bands->rank() - 2);
  const Shape batch = broadcast_shapes(ctx, own, axes_between(sides->shape(), 0, sides->rank() - 2));
  const int rank = static_cast<int>(batch.size());
  // Each row subtracts the rows that are already solved, the farthest first, and is then divided by its diagonal.
  const auto step = [&](const Exprs& i, Value* so_far) {
    const Exprs n = axes_between(i, 0, rank);
    const Expr distance = count - 1 - i[rank + 1];
    const Expr row = is_lower != is_adjoint ? i[rank] : size - 1 - i[rank];
    const Expr solved = is_lower != is_adjoint ? row - distance : row + distance;
    const Exprs place = {is_lower ? distance : count - 1 - distance, is_adjoint ? solved : row};
    const Expr stored = load(bands, join_axes({broadcast_position(b, own, batch, n), place}));
    const Expr factor = is_adjoint ? conjugate(stored) : stored;
    const Exprs position = join_axes({n, {row, i.back()}});
    const Expr x = load(so_far, position), other = load(so_far, join_axes({n, {solved, i.back()}}));
    return Write{position, select(equal(distance, 0), x / factor, x - factor * other), less_equal(distance, i[rank])};
  };
  Value* start = broadcast_to(b, sides, join_axes({batch, {size, sides->size(-1)}}));
  set_matrix_outputs(ctx, {b.update(start, join_axes({batch, {size, count, sides->size(-1)}}), step)});
}

void import_tridiagonal_solve(OpContext& ctx) {
  if (ctx.node().get<bool>("perturb_singular", false)) {
    ctx.refuse("perturb_singular is not supported", "add a small number to the main diagonal, and export without it");
  }
  set_matrix_outputs(ctx, {solve_tridiagonal(ctx, matrices_input(ctx, 0), matrices_input(ctx, 1),
                                             ctx.node().get<bool>("partial_pivoting", true))});
}

void import_tridiagonal_product(OpContext& ctx) {
  Value* x = matrices_input(ctx, 3);
  const int axis = x->rank() - 2;
  Values bands;
  for (int k = 0; k < 3; ++k) {
    bands.push_back(matrices_input(ctx, k));
    require_same_shape(ctx, bands[k]->shape(), with_axis(swap_last_two(x->shape()), axis, 1),
                       "a diagonal and what the matrix needs");
  }
  Value* product = ctx.builder().compute(x->shape(), [&](const Exprs& i) {
    const auto term = [&](int k) {
      const Expr row = i[axis] + 1 - k;
      return when(in_range(row, x->size(axis)),
                  load(bands[k], with_axis(swap_last_two(i), axis, 0)) * load(x, with_axis(i, axis, row)),
                  zero(x->dtype()));
    };
    return term(1) + term(0) + term(2);
  });
  set_matrix_outputs(ctx, {product});
}

// (gram + ridge I)^-1 sides
Value* solve_normal_equations(OpContext& ctx, Value* gram, const Expr& ridge, Value* sides) {
  Builder& b = ctx.builder();
  const Cholesky cholesky = factor_cholesky(b, b.compute(gram->shape(), [&](const Exprs& i) {
    return load(gram, i) +
           select(equal(i.back(), i[i.size() - 2]), cast(gram->dtype(), maximum(ridge, 0)), zero(gram->dtype()));
  }));
  ctx.require_all(
      cholesky.is_definite->shape(), [&](const Exprs& n) { return load(cholesky.is_definite, n); },
      "the matrix is rank-deficient or ill-conditioned: export with fast=False, or a larger l2_regularizer");
  Value* half = solve_triangular(ctx, cholesky.lower, Triangle::Lower, sides);
  return solve_triangular(ctx, adjoint_matrices(b, cholesky.lower), Triangle::Upper, half);
}

// The shortest solution, through the singular values that are not negligible.
Value* solve_by_svd(OpContext& ctx, Value* a, Value* sides) {
  Builder& b = ctx.builder();
  const Svd svd = factor_svd(b, a, Vectors::Thin);
  Value* projected = matmul(ctx, adjoint_matrices(b, svd.left), sides);
  return matmul(ctx, svd.right, b.compute(projected->shape(), [&](const Exprs& i) {
    const Exprs row(i.begin(), i.end() - 1);
    const Expr value = load(svd.values, row), largest = load(svd.values, with_axis(row, a->rank() - 2, 0));
    const Expr limit =
        largest * cast(value.dtype(), svd.values->size(-1)) * (value.dtype() == DType::F32 ? 0x1p-23 : 0x1p-52);
    return select(less_equal(value, limit), zero(a->dtype()), load(projected, i) / cast(a->dtype(), value));
  }));
}

void import_least_squares(OpContext& ctx) {
  Builder& b = ctx.builder();
  Value *a = matrices_input(ctx, 0), *sides = matrices_input(ctx, 1);
  require_same_shape(ctx, with_axis(a->shape(), a->rank() - 1, 1), with_axis(sides->shape(), sides->rank() - 1, 1),
                     "the matrix and the right-hand side, but for their columns,");
  const Expr ridge = scalar_input(ctx, 2, kFloats);
  if (!ctx.node().get<bool>("fast", true)) return set_matrix_outputs(ctx, {solve_by_svd(ctx, a, sides)});
  Value* turned = adjoint_matrices(b, a);
  Value* solution = b.branch(
      b.uniform(less(a->size(-2), a->size(-1))),
      [&] { return Values{matmul(ctx, turned, solve_normal_equations(ctx, matmul(ctx, a, turned), ridge, sides))}; },
      [&] {
        return Values{solve_normal_equations(ctx, matmul(ctx, turned, a), ridge, matmul(ctx, turned, sides))};
      })[0];
  set_matrix_outputs(ctx, {b.reshape(solution, with_axis(sides->shape(), a->rank() - 2, a->size(-1)))});
}

// With Phi the lower triangle with its diagonal halved, S = L^-T Phi(L^T G) L^-1, and the gradient is (S + S^T) / 2.
void import_cholesky_gradient(OpContext& ctx) {
  Builder& b = ctx.builder();
  typed_input(ctx, 0, kFloats);
  const auto lower_part = [&](Value* x, double diagonal_factor) {
    return b.compute(x->shape(), [&](const Exprs& i) {
      const Expr row = i[i.size() - 2], element = load(x, i);
      return select(less(row, i.back()), zero(x->dtype()),
                    select(equal(row, i.back()), element * diagonal_factor, element));
    });
  };
  Value *lower = square_input(ctx, 0), *gradient = square_input(ctx, 1);
  require_same_shape(ctx, lower->shape(), gradient->shape(), "the factor and its gradient");
  Value* upper = adjoint_matrices(b, lower_part(lower, 1));
  Value* half =
      solve_triangular(ctx, upper, Triangle::Upper, lower_part(matmul(ctx, upper, lower_part(gradient, 1)), 0.5));
  Value* s = solve_triangular(ctx, upper, Triangle::Upper, adjoint_matrices(b, half));
  set_matrix_outputs(
      ctx, {b.compute(s->shape(), [&](const Exprs& i) { return (load(s, i) + load(s, swap_last_two(i))) * 0.5; })});
}

Vectors vectors_attr(OpContext& ctx) {
  return ctx.node().get<bool>("full_matrices", false) ? Vectors::Full : Vectors::Thin;
}

// What TensorFlow outputs for vectors that were not asked for.
Value* no_vectors(OpContext& ctx) { return ctx.builder().fill({}, zero(ctx.input(0)->dtype())); }

void import_qr(OpContext& ctx) {
  const Qr qr = factor_qr(ctx.builder(), matrices_input(ctx, 0), vectors_attr(ctx));
  set_matrix_outputs(ctx, {qr.q, qr.r});
}

void import_eigen(OpContext& ctx) {
  const bool has_vectors = ctx.node().get<bool>("compute_v", true);
  const Eigen eigen = hermitian_eigen(ctx.builder(), square_input(ctx), has_vectors ? Vectors::Full : Vectors::None);
  set_matrix_outputs(ctx, {eigen.values, has_vectors ? eigen.vectors : no_vectors(ctx)});
}

void import_svd(OpContext& ctx) {
  const Vectors vectors = vectors_attr(ctx);
  const bool has_vectors = ctx.node().get<bool>("compute_uv", true);
  const Svd svd = factor_svd(ctx.builder(), matrices_input(ctx, 0), has_vectors ? vectors : Vectors::None);
  set_matrix_outputs(ctx,
                     {svd.values, has_vectors ? svd.left : no_vectors(ctx), has_vectors ? svd.right : no_vectors(ctx)});
}

}  // namespace

void add_linear_algebra_ops(OpTable& table) {
  const auto add = [&](std::string_view name, Value* (*result)(OpContext&)) {
    table.add({name}, [result](OpContext& ctx) { set_matrix_outputs(ctx, {result(ctx)}); });
  };
  table.begin_family("Linear algebra");
  add("Cholesky", [](OpContext& ctx) { return factor_cholesky(ctx.builder(), square_input(ctx)).lower; });
  add("MatrixDeterminant", [](OpContext& ctx) { return determinant(ctx.builder(), square_input(ctx)); });
  add("MatrixInverse", [](OpContext& ctx) { return invert(ctx, adjoint_if_asked(ctx, square_input(ctx))); });
  add("MatrixSolve",
      [](OpContext& ctx) { return solve(ctx, adjoint_if_asked(ctx, square_input(ctx)), matrices_input(ctx, 1)); });
  table.add({"CholeskyGrad"}, import_cholesky_gradient);
  table.add({"Lu"}, import_lu, {.outputs = {"lu", "p"}});
  table.add({"LogMatrixDeterminant"}, import_log_determinant, {.outputs = {"sign", "log_abs_determinant"}});
  table.add({"MatrixTriangularSolve"}, import_triangular_solve);
  table.add({"BandedTriangularSolve"}, import_banded_solve);
  table.add({"TridiagonalSolve"}, import_tridiagonal_solve, {"Without `perturb_singular`."});
  table.add({"TridiagonalMatMul"}, import_tridiagonal_product);
  table.add({"MatrixSolveLs"}, import_least_squares,
            {"With `fast=False`, singular values decide the rank, where TensorFlow has pivots."});
  table.add({"Qr"}, import_qr, {.outputs = {"q", "r"}});
  const std::string signs = "A vector's sign, or its phase, is free, and may differ from TensorFlow's.";
  table.add({"SelfAdjointEigV2"}, import_eigen, {signs, {"e", "v"}});
  table.add({"Svd"}, import_svd, {signs, {"s", "u", "v"}});
}

}  // namespace ingot::tf

// The kernels take batches of rank 3. Transposing, permuting and masking around them are formulas.
#include "compiler/tensor/linear_algebra.h"

#include "compiler/tensor/broadcast.h"
#include "compiler/tensor/complex_math.h"
#include "compiler/tensor/shapes.h"

namespace ingot::tensor {

using namespace ir;

namespace {

Shape batch_of(const Value* matrices) { return axes_between(matrices->shape(), 0, matrices->rank() - 2); }
DType real_type(DType dtype) { return dtype == DType::C64 ? DType::F32 : dtype; }

Value* flatten_batch(Builder& b, Value* matrices) {
  return b.reshape(matrices, {product(batch_of(matrices)), matrices->size(-2), matrices->size(-1)});
}

// The kernel's results are given, and returned, with the axes of `batch` in front.
Values call_on_batch(Builder& b, const std::string& kernel, const Shape& batch, const Values& operands,
                     std::vector<Type> types, Effect effect = Effect::None) {
  for (Type& type : types) type.shape = insert_axis(type.shape, 0, product(batch));
  const DType dtype = operands[0]->dtype();
  Values results = b.call(kernel + (dtype == DType::F32   ? "_f32"
                                    : dtype == DType::F64 ? "_f64"
                                                          : "_c64"),
                          operands, types, effect);
  for (Value*& result : results) result = b.reshape(result, join_axes({batch, axes_from(result->shape(), 1)}));
  return results;
}

// `element` gets the position among the matrices, the row and the column.
Value* compute_matrices(Builder& b, const Shape& batch, const Expr& rows, const Expr& columns,
                        FunctionRef<Expr(const Exprs&, const Expr&, const Expr&)> element) {
  return b.compute(join_axes({batch, {rows, columns}}), [&](const Exprs& i) {
    return element(axes_between(i, 0, static_cast<int>(batch.size())), i[batch.size()], i.back());
  });
}

Expr at(Value* matrices, const Exprs& n, const Expr& row, const Expr& column) {
  return load(matrices, join_axes({n, {row, column}}));
}

Value* transposed(Builder& b, Value* matrices) {
  return compute_matrices(
      b, batch_of(matrices), matrices->size(-1), matrices->size(-2),
      [&](const Exprs& n, const Expr& row, const Expr& column) { return at(matrices, n, column, row); });
}

Value* flags(Builder& b, const Ints& numbers) {
  return b.constant(Array::from_ints(DType::I64, {std::ssize(numbers)}, numbers));
}

// The right-hand sides, broadcast against the matrices.
Value* checked_sides(Checker& checker, Value* matrices, Value* sides) {
  require_min_rank(checker, sides, 2);
  const Expr rows =
      checker.require_equal(matrices->size(-1), sides->size(-2), "the sizes of the matrix and of the right-hand side");
  const Shape batch = broadcast_shapes(checker, batch_of(matrices), batch_of(sides));
  return broadcast_to(checker.builder(), sides, join_axes({batch, {rows, sides->size(-1)}}));
}

// `columns` is the transpose of a matrix that is no wider than high.
Values tall_svd(Builder& b, Value* columns, bool takes_adjoint, Vectors vectors) {
  const DType dtype = columns->dtype();
  const Expr width = columns->size(-2), height = columns->size(-1);
  const Expr left = vectors == Vectors::None ? 0 : vectors == Vectors::Thin ? width : height;
  const Values results = call_on_batch(
      b, "svd", batch_of(columns), {flatten_batch(b, columns), flags(b, {takes_adjoint})},
      {{real_type(dtype), {width}}, {dtype, {left, height}}, {dtype, {vectors == Vectors::None ? 0 : width, width}}});
  return {results[0], transposed(b, results[1]), transposed(b, results[2])};
}

}  // namespace

Value* adjoint_matrices(Builder& b, Value* matrices) {
  Value* turned = transposed(b, matrices);
  return b.compute(turned->shape(), [&](const Exprs& i) { return conjugate(load(turned, i)); });
}

Value* square_matrices(Checker& checker, Value* matrices) {
  require_min_rank(checker, matrices, 2);
  const Expr size = checker.require_equal(matrices->size(-2), matrices->size(-1), "the matrix's rows and columns");
  return checker.builder().reshape(matrices, join_axes({batch_of(matrices), {size, size}}));
}

Cholesky factor_cholesky(Builder& b, Value* square) {
  const Values results = call_on_batch(b, "cholesky", batch_of(square), {flatten_batch(b, square)},
                                       {{square->dtype(), {square->size(-1), square->size(-1)}}, {DType::Bool, {}}});
  return {results[0], results[1]};
}

Lu factor_lu(Builder& b, Value* square) {
  const Expr size = square->size(-1);
  const Values results = call_on_batch(b, "lu", batch_of(square), {flatten_batch(b, square)},
                                       {{square->dtype(), {size, size}}, {DType::I32, {size}}, {DType::I32, {}}});
  return {results[0], results[1], results[2]};
}

void require_invertible(Checker& checker, const Lu& lu) {
  const auto is_pivot = [&](const Exprs& i) {
    return not_equal(load(lu.factors, join_axes({i, {i.back()}})), zero(lu.factors->dtype()));
  };
  checker.require_all(lu.order->shape(), is_pivot, "the matrix is not invertible");
}

Value* solve_triangular(Checker& checker, Value* square, Triangle triangle, Value* sides) {
  Builder& b = checker.builder();
  sides = checked_sides(checker, square, sides);
  const Shape batch = batch_of(sides);
  Value* matrix_for = b.compute(batch, [&](const Exprs& i) {
    return flatten_index(broadcast_position(b, batch_of(square), batch, i), batch_of(square));
  });
  const Values operands = {flatten_batch(b, square), flatten_batch(b, sides),
                           flags(b, {triangle != Triangle::Upper, triangle == Triangle::LowerWithOnes}),
                           flatten(b, matrix_for)};
  return call_on_batch(b, "substitute", batch, operands, {{sides->dtype(), {sides->size(-2), sides->size(-1)}}})[0];
}

Value* solve(Checker& checker, Value* square, Value* sides) {
  Builder& b = checker.builder();
  sides = checked_sides(checker, square, sides);
  const Lu lu = factor_lu(b, square);
  require_invertible(checker, lu);
  const Shape batch = batch_of(sides);
  Value* permuted = compute_matrices(
      b, batch, sides->size(-2), sides->size(-1), [&](const Exprs& n, const Expr& row, const Expr& column) {
        return at(sides, n, load(lu.order, join_axes({broadcast_position(b, batch_of(square), batch, n), {row}})),
                  column);
      });
  return solve_triangular(checker, lu.factors, Triangle::Upper,
                          solve_triangular(checker, lu.factors, Triangle::LowerWithOnes, permuted));
}

Value* solve_tridiagonal(Checker& checker, Value* bands, Value* sides, bool pivots) {
  Builder& b = checker.builder();
  require_min_rank(checker, bands, 2);
  checker.require_equal(bands->size(-2), 3, "the number of diagonals and 3");
  sides = checked_sides(checker, bands, sides);
  bands = broadcast_to(b, bands, join_axes({batch_of(sides), {3, sides->size(-2)}}));
  return call_on_batch(b, "solve_tridiagonal", batch_of(sides),
                       {flatten_batch(b, bands), flatten_batch(b, sides), flags(b, {pivots})},
                       {{sides->dtype(), {sides->size(-2), sides->size(-1)}}})[0];
}

Value* invert(Checker& checker, Value* square) {
  Value* identity = checker.builder().compute({square->size(-1), square->size(-1)}, [&](const Exprs& i) {
    return select(equal(i[0], i[1]), one(square->dtype()), zero(square->dtype()));
  });
  return solve(checker, square, identity);
}

Value* determinant(Builder& b, Value* square) {
  const Lu lu = factor_lu(b, square);
  const DType dtype = square->dtype();
  // f64 keeps a long product of f32 pivots from overflowing on its way.
  const DType wide = dtype == DType::C64 ? dtype : DType::F64;
  Value* signs = b.compute(batch_of(square), [&](const Exprs& n) { return cast(wide, load(lu.sign, n)); });
  Value* products = b.update(signs, lu.order->shape(), [&](const Exprs& i, Value* so_far) {
    const Exprs n(i.begin(), i.end() - 1);
    return Write{n, load(so_far, n) * cast(wide, at(lu.factors, n, i.back(), i.back()))};
  });
  return b.compute(products->shape(), [&](const Exprs& n) { return cast(dtype, load(products, n)); });
}

Qr factor_qr(Builder& b, Value* matrices, Vectors vectors) {
  const DType dtype = matrices->dtype();
  const Expr rows = matrices->size(-2), columns = matrices->size(-1);
  const Expr kept = vectors == Vectors::Full ? rows : minimum(rows, columns);
  const Values results =
      call_on_batch(b, "qr", batch_of(matrices), {flatten_batch(b, transposed(b, matrices))},
                    {{dtype, {vectors == Vectors::None ? 0 : kept, rows}}, {dtype, {columns, rows}}});
  return {
      transposed(b, results[0]),
      compute_matrices(b, batch_of(matrices), kept, columns, [&](const Exprs& n, const Expr& row, const Expr& column) {
        return select(less_equal(row, column), at(results[1], n, column, row), zero(dtype));
      })};
}

Eigen hermitian_eigen(Builder& b, Value* square, Vectors vectors) {
  const DType dtype = square->dtype();
  const Expr size = square->size(-1);
  Value* columns =
      compute_matrices(b, batch_of(square), size, size, [&](const Exprs& n, const Expr& column, const Expr& row) {
        const Expr element = at(square, n, row, column);
        return select(less(row, column), conjugate(at(square, n, column, row)),
                      select(equal(row, column), cast(dtype, real_part(element)), element));
      });
  const Values results = call_on_batch(
      b, "hermitian_eigen", batch_of(square), {flatten_batch(b, columns)},
      {{real_type(dtype), {size}}, {dtype, {vectors == Vectors::None ? 0 : size, size}}}, Effect::MayFail);
  return {results[0], transposed(b, results[1])};
}

Svd factor_svd(Builder& b, Value* matrices, Vectors vectors) {
  const Expr rows = matrices->size(-2), columns = matrices->size(-1), least = minimum(rows, columns);
  const auto tall = [&] { return tall_svd(b, transposed(b, matrices), false, vectors); };
  // The adjoint is tall, and has the same singular vectors on the other sides.
  const auto wide = [&]() -> Values {
    Value* conjugated = b.compute(matrices->shape(), [&](const Exprs& i) { return conjugate(load(matrices, i)); });
    const Values parts = tall_svd(b, conjugated, true, vectors);
    return {parts[0], parts[2], parts[1]};
  };
  const Values parts = b.branch(b.uniform(less(rows, columns)), wide, tall);
  const auto shaped = [&](Value* unitary, const Expr& size) {
    const Expr count = vectors == Vectors::None ? 0 : vectors == Vectors::Thin ? least : size;
    return b.reshape(unitary, join_axes({batch_of(matrices), {size, count}}));
  };
  return {b.reshape(parts[0], join_axes({batch_of(matrices), {least}})), shaped(parts[1], rows),
          shaped(parts[2], columns)};
}

}  // namespace ingot::tensor

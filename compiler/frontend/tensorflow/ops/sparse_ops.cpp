// Sparse tensors: a matrix of indices, a vector of values, and the dense shape.
#include "compiler/frontend/tensorflow/ops/common.h"
#include "compiler/tensor/rows.h"

namespace ingot::tf {

using namespace ir;

namespace {

struct Sparse {
  Value* indices;  // i64[entries, rank]
  Value* values;   // [entries]
  // These sizes are never allocated as they are, so they may exceed kMaxSize.
  Exprs shape;

  int rank() const { return static_cast<int>(shape.size()); }
  const Expr& entries() const { return indices->size(0); }
  Exprs position(const Expr& entry) const {
    Exprs found;
    for (int axis = 0; axis < rank(); ++axis) found.push_back(load(indices, {entry, axis}));
    return found;
  }
};

// The dense shape in an input, whose length is that of a row of `indices`.
Exprs dense_shape(OpContext& ctx, int index, const Value* indices) {
  ctx.require_equal(indices->size(1), ctx.input_of_rank(index, 1)->size(0), "the ranks of the indices and the shape");
  const Exprs shape = ctx.input_ints(index);
  for (const Expr& size : shape) ctx.require(greater_equal(size, 0), "a dense size is {}", {size});
  return shape;
}

// Its three inputs are `step` apart.
Sparse sparse_input(OpContext& ctx, int first, TypeSet allowed, int step = 1) {
  ctx.input_of_rank(first, 2);
  Value* indices = cast_tensor(ctx.builder(), DType::I64, typed_input(ctx, first, kIntegers));
  ctx.require_equal(indices->size(0), ctx.input_of_rank(first + step, 1)->size(0), "the numbers of indices and values");
  return {indices, typed_input(ctx, first + step, allowed), dense_shape(ctx, first + 2 * step, indices)};
}

void set_sparse_output(OpContext& ctx, const Sparse& sparse, int first = 0, int step = 1) {
  ctx.set_output(first, sparse.indices);
  ctx.set_output(first + step, sparse.values);
  ctx.set_output(first + 2 * step, ctx.builder().pack(DType::I64, sparse.shape));
}

Expr is_within(const Exprs& position, const Exprs& shape) {
  Expr within = boolean(true);
  for (size_t axis = 0; axis < shape.size(); ++axis) within = within & in_range(position[axis], shape[axis]);
  return within;
}

void require_in_bounds(OpContext& ctx, const Sparse& sparse) {
  ctx.require_all(
      {sparse.entries()}, [&](const Exprs& i) { return is_within(sparse.position(i[0]), sparse.shape); },
      "an index lies outside the dense shape");
}

Sparse take_entries(Builder& b, const Sparse& sparse, Value* entries) {
  return {take_rows(b, sparse.indices, entries), take_rows(b, sparse.values, entries), sparse.shape};
}

Sparse reordered(Builder& b, const Sparse& sparse) { return take_entries(b, sparse, sorted_order(b, sparse.indices)); }

Value* shifted_indices(Builder& b, Value* indices, const Exprs& shift) {
  return b.compute(indices->shape(), [&](const Exprs& i) { return load(indices, i) + pick(shift, i[1]); });
}

void import_sparse_to_dense(OpContext& ctx) {
  Builder& b = ctx.builder();
  Value* indices = cast_tensor(b, DType::I64, typed_input(ctx, 0, kIntegers));
  if (indices->rank() > 2) ctx.fail("the indices must be a scalar, a vector or a matrix");
  if (indices->rank() < 2) indices = b.reshape(indices, {product(indices->shape()), 1});
  Sparse sparse{indices, typed_inputs(ctx, 2, 2, kAllTypes)[0], dense_shape(ctx, 1, indices)};
  for (Expr& size : sparse.shape) size = require_size(ctx, size, "a dense size");
  if (sparse.values->rank() != 0) {
    require_same_shape(ctx, sparse.values->shape(), {sparse.entries()}, "the values and the indices");
  }
  require_in_bounds(ctx, sparse);
  if (ctx.node().get<bool>("validate_indices", true)) {
    const auto flat = [&](const Expr& entry) { return flatten_index(sparse.position(entry), sparse.shape); };
    ctx.require_all(
        {maximum(sparse.entries() - 1, 0)}, [&](const Exprs& i) { return less(flat(i[0]), flat(i[0] + 1)); },
        "the indices are out of order, or repeat");
  }
  Value* blank = b.fill(sparse.shape, load(ctx.input_of_rank(3, 0)));
  ctx.set_output(0, b.update(blank, {sparse.entries()}, [&](const Exprs& i, Value*) {
    return Write{sparse.position(i[0]), load(sparse.values, axes_between(i, 0, sparse.values->rank()))};
  }));
}

void import_reorder(OpContext& ctx) {
  const Sparse sorted = reordered(ctx.builder(), sparse_input(ctx, 0, kAllTypes));
  ctx.set_outputs({sorted.indices, sorted.values});
}

void import_reshape(OpContext& ctx) {
  Builder& b = ctx.builder();
  ctx.input_of_rank(0, 2);
  ctx.input_of_rank(2, 1);
  Value* indices = typed_input(ctx, 0, type_set(DType::I64));
  const Sparse sparse{indices, nullptr, dense_shape(ctx, 1, indices)};
  Exprs shape = ctx.input_ints(2);
  Expr open = 0, given = 1;
  for (const Expr& size : shape) {
    ctx.require(greater_equal(size, -1), "a new size is {}", {size});
    open = open + cast(DType::I64, equal(size, -1));
    given = given * select(equal(size, -1), 1, size);
  }
  const Expr count = product(sparse.shape);
  ctx.require(equal(open, 0) | (equal(open, 1) & greater(given, 0)), "the size -1 cannot be inferred");
  for (Expr& size : shape) size = b.uniform(select(equal(size, -1), count / given, size));
  ctx.require(equal(product(shape), count), "cannot reshape {} elements to {}", {count, product(shape)});
  ctx.require(equal(sparse.entries(), 0) | greater(count, 0), "there are entries, but the dense shape is empty");
  ctx.set_output(0, b.compute({sparse.entries(), shape.size()}, [&](const Exprs& i) {
    if (shape.empty()) return Expr(0);
    const Exprs position = sparse.position(i[0]);
    const Expr moved = pick(unflatten_index(flatten_index(position, sparse.shape), shape), i[1]);
    // Embedding lookups reshape to the same shape, which needs no division.
    return shape == sparse.shape ? when(is_within(position, shape), load(indices, i), moved) : moved;
  }));
  ctx.set_output(1, b.pack(DType::I64, shape));
}

// The values of the places of `filled`, with input 3 in those of empty rows.
Value* filled_values(OpContext& ctx, Value* values, const FilledRows& filled) {
  ctx.input_of_rank(3, 0);
  const Expr filler = scalar_input(ctx, 3, type_set(values->dtype()));
  return map_elements(ctx.builder(), filled.source,
                      [&](const Expr& source) { return when(less(source, 0), filler, load(values, {source})); });
}

void import_fill_empty_rows(OpContext& ctx) {
  Builder& b = ctx.builder();
  const Sparse sparse = sparse_input(ctx, 0, kAllTypes);
  if (sparse.rank() == 0) ctx.fail("the dense shape is empty");
  Value* rows = b.compute({sparse.entries()}, [&](const Exprs& i) { return load(sparse.indices, {i[0], 0}); });
  const FilledRows filled = fill_empty_rows(ctx, rows, require_size(ctx, sparse.shape[0], "the number of rows"));
  Value* indices = b.compute({filled.source->size(0), sparse.rank()}, [&](const Exprs& i) {
    const Expr source = load(filled.source, {i[0]});
    return when(less(source, 0), select(equal(i[1], 0), -1 - source, 0), load(sparse.indices, {source, i[1]}));
  });
  ctx.set_outputs({indices, filled_values(ctx, sparse.values, filled), filled.is_empty, filled.place});
}

void import_ragged_fill_empty_rows(OpContext& ctx) {
  ctx.require_equal(ctx.input_of_rank(0, 1)->size(0), ctx.input_of_rank(1, 1)->size(0),
                    "the numbers of ids and values");
  Value* rows = typed_input(ctx, 0, type_set(DType::I64));
  const FilledRows filled = fill_empty_rows(ctx, rows, require_size(ctx, ctx.input_int(2), "the number of rows"));
  Value* ids = map_elements(ctx.builder(), filled.source, [&](const Expr& source) {
    return when(less(source, 0), -1 - source, load(rows, {source}));
  });
  ctx.set_outputs({ids, filled_values(ctx, ctx.input(1), filled), filled.is_empty, filled.place});
}

void import_concat(OpContext& ctx) {
  Builder& b = ctx.builder();
  const int count = ctx.input_count() / 3;
  Sparse joined = sparse_input(ctx, 0, kAllTypes, count);
  const int axis = normalize_axis(ctx, ctx.node().get<int64_t>("concat_dim"), joined.rank());
  Values indices = {joined.indices}, values = {joined.values};
  for (int n = 1; n < count; ++n) {
    const Sparse piece = sparse_input(ctx, n, type_set(joined.values->dtype()), count);
    if (piece.rank() != joined.rank()) ctx.fail("the pieces differ in rank");
    require_same_shape(ctx, remove_axis(joined.shape, axis), remove_axis(piece.shape, axis), "the pieces");
    indices.push_back(
        shifted_indices(b, piece.indices, with_axis(Exprs(joined.rank(), Expr(0)), axis, joined.shape[axis])));
    values.push_back(piece.values);
    joined.shape[axis] = joined.shape[axis] + piece.shape[axis];
  }
  set_sparse_output(ctx, reordered(b, {b.concat(indices, 0), b.concat(values, 0), joined.shape}));
}

Sparse slice_entries(Builder& b, const Sparse& sparse, const Exprs& start, const Exprs& size) {
  Sparse moved = sparse;
  Exprs shift;
  for (int axis = 0; axis < sparse.rank(); ++axis) {
    shift.push_back(-start[axis]);
    moved.shape[axis] = maximum(minimum(size[axis], sparse.shape[axis] - start[axis]), 0);
  }
  if (sparse.rank() > 0) moved.indices = shifted_indices(b, sparse.indices, shift);
  Value* kept =
      kept_positions(b, sparse.entries(), [&](const Expr& entry) { return is_within(moved.position(entry), size); });
  return take_entries(b, moved, kept);
}

void import_slice(OpContext& ctx) {
  const Sparse sparse = sparse_input(ctx, 0, kAllTypes);
  const Exprs start = dense_shape(ctx, 3, sparse.indices);
  set_sparse_output(ctx, slice_entries(ctx.builder(), sparse, start, dense_shape(ctx, 4, sparse.indices)));
}

void import_split(OpContext& ctx) {
  const Sparse sparse = sparse_input(ctx, 1, kAllTypes);
  const auto count = ctx.node().get<int64_t>("num_split");
  constexpr int kMostParts = 1 << 12;
  if (count > kMostParts) ctx.refuse("there are more than 4096 parts", "split in several steps");
  const Expr axis = normalize_axis(ctx, ctx.input_int(0), sparse.rank());
  const Expr length = pick(sparse.shape, axis);
  ctx.require(in_range(count - 1, length), "cannot split a size of {} into {} parts", {length, count});
  // If the size does not divide evenly, the first parts are each one longer.
  const auto boundary = [&](int part) { return length / count * part + minimum(length % count, part); };
  for (int part = 0; part < count; ++part) {
    Exprs start, size;
    for (int n = 0; n < sparse.rank(); ++n) {
      start.push_back(select(equal(axis, n), boundary(part), 0));
      size.push_back(select(equal(axis, n), boundary(part + 1) - boundary(part), sparse.shape[n]));
    }
    set_sparse_output(ctx, slice_entries(ctx.builder(), sparse, start, size), part, static_cast<int>(count));
  }
}

void import_dense_matmul(OpContext& ctx) {
  Builder& b = ctx.builder();
  const Sparse sparse = sparse_input(ctx, 0, kReals);
  if (sparse.rank() != 2) ctx.fail("the sparse factor must be a matrix");
  ctx.input_of_rank(3, 2);
  Value* dense = typed_input(ctx, 3, type_set(sparse.values->dtype()));
  if (ctx.node().get<bool>("adjoint_b", false)) dense = transpose(b, dense, {1, 0});
  const int outer = ctx.node().get<bool>("adjoint_a", false) ? 1 : 0;
  ctx.require_equal(sparse.shape[1 - outer], dense->size(0), "inner sizes");
  require_in_bounds(ctx, sparse);
  const Shape shape = {require_size(ctx, sparse.shape[outer], "the number of rows"), dense->size(1)};
  Value* blank = b.fill(shape, zero(widened(dense->dtype())));
  Value* sums = accumulate(b, Reducer::Sum, blank, {sparse.entries(), shape[1]}, [&](const Exprs& i) {
    const Exprs at = sparse.position(i[0]);
    return Write{{at[outer], i[1]}, widen(load(sparse.values, {i[0]})) * widen(load(dense, {at[1 - outer], i[1]}))};
  });
  ctx.set_output(0, cast_tensor(b, dense->dtype(), sums));
}

void import_dense_add(OpContext& ctx) {
  const Sparse sparse = sparse_input(ctx, 0, kNumbers);
  Value* dense = typed_input(ctx, 3, type_set(sparse.values->dtype()));
  require_same_shape(ctx, sparse.shape, dense->shape(), "the operands");
  require_in_bounds(ctx, sparse);
  ctx.set_output(0, accumulate(ctx.builder(), Reducer::Sum, dense, {sparse.entries()},
                               [&](const Exprs& i) { return Write{sparse.position(i[0]), load(sparse.values, i)}; }));
}

Value* group_totals(Builder& b, Reducer reducer, Value* values, const Groups& groups) {
  Value* start = b.fill(groups.first_row->shape(), reducer_identity(reducer, values->dtype()));
  return accumulate(b, reducer, start, values->shape(),
                    [&](const Exprs& i) { return Write{{load(groups.of_row, i)}, load(values, i)}; });
}

// Where both have an entry, a sum below the threshold is dropped.
void import_add(OpContext& ctx) {
  Builder& b = ctx.builder();
  const Sparse x = sparse_input(ctx, 0, kReals), y = sparse_input(ctx, 3, type_set(x.values->dtype()));
  const Expr threshold = scalar_input(ctx, 6, type_set(x.values->dtype()));
  const Exprs shape = require_same_shape(ctx, x.shape, y.shape, "the operands");
  const Sparse all = reordered(b, {b.concat({x.indices, y.indices}, 0), b.concat({x.values, y.values}, 0), shape});
  const Groups groups = group_rows(b, all.indices);
  const Sparse sums{take_rows(b, all.indices, groups.first_row), group_totals(b, Reducer::Sum, all.values, groups),
                    shape};
  Value* terms = count_ids(b, groups.of_row, sums.entries());
  Value* kept = kept_positions(b, sums.entries(), [&](const Expr& entry) {
    return equal(load(terms, {entry}), 1) | less_equal(threshold, unary(ExprKind::Abs, load(sums.values, {entry})));
  });
  set_sparse_output(ctx, take_entries(b, sums, kept));
}

// Over the entries of each row along the last axis. The values come out in sorted order.
void import_softmax(OpContext& ctx) {
  Builder& b = ctx.builder();
  const Sparse sparse = reordered(b, sparse_input(ctx, 0, kFloats));
  if (sparse.rank() < 2) ctx.fail("the tensor must have at least two axes");
  const Groups rows = group_rows(b, slice_axis(b, sparse.indices, 1, 0, sparse.rank() - 1));
  const auto against_row = [&](ExprKind kind, Reducer reducer, Value* values) {
    Value* totals = group_totals(b, reducer, values, rows);
    return b.compute(values->shape(), [&](const Exprs& i) {
      return apply(kind, {load(values, i), load(totals, {load(rows.of_row, i)})});
    });
  };
  Value* odds = map_elements(b, against_row(ExprKind::Sub, Reducer::Max, sparse.values),
                             [](const Expr& x) { return unary(ExprKind::Exp, x); });
  ctx.set_output(0, against_row(ExprKind::Div, Reducer::Sum, odds));
}

// Combines each value with the element of a dense tensor, which is broadcast, at its index.
ImportOp with_dense(ExprKind kind) {
  return [=](OpContext& ctx) {
    Builder& b = ctx.builder();
    const Sparse sparse = sparse_input(ctx, 0, kReals);
    Value* dense = typed_input(ctx, 3, type_set(sparse.values->dtype()));
    const int skipped = sparse.rank() - dense->rank();
    if (skipped < 0) ctx.fail("the dense operand has more axes than the sparse one");
    for (int axis = 0; axis < dense->rank(); ++axis) {
      const Expr &size = dense->size(axis), &wanted = sparse.shape[skipped + axis];
      ctx.require(equal(size, 1) | equal(size, wanted), "a size of {} does not broadcast to {}", {size, wanted});
    }
    require_in_bounds(ctx, sparse);
    const auto other = [&](const Exprs& i) {
      return load(dense, broadcast_position(b, dense->shape(), sparse.shape, sparse.position(i[0])));
    };
    if (kind == ExprKind::Div && is_integer(dense->dtype())) {
      ctx.require_all({sparse.entries()}, [&](const Exprs& i) { return not_equal(other(i), 0); }, "division by zero");
    }
    ctx.set_output(0, b.compute({sparse.entries()},
                                [&](const Exprs& i) { return apply(kind, {load(sparse.values, i), other(i)}); }));
  };
}

// A position with no entry is zero.
ImportOp reduce_to_dense(Reducer reducer) {
  return [=](OpContext& ctx) {
    Builder& b = ctx.builder();
    const Sparse sparse = sparse_input(ctx, 0, kReals);
    require_in_bounds(ctx, sparse);
    typed_input(ctx, 3, kIntegers);
    std::vector<bool> is_reduced(sparse.rank());
    for (const int64_t axis : ctx.constant(3, "the axes").to_ints())
      is_reduced[normalize_axis(ctx, axis, sparse.rank())] = true;
    const bool keeps_axes = ctx.node().get<bool>("keep_dims", false);
    const auto kept = [&](const Exprs& items, const Expr& stand_in) {
      Exprs rest;
      for (int axis = 0; axis < sparse.rank(); ++axis) {
        if (!is_reduced[axis]) rest.push_back(items[axis]);
        if (is_reduced[axis] && keeps_axes) rest.push_back(stand_in);
      }
      return rest;
    };
    Shape shape = kept(sparse.shape, 1);
    for (Expr& size : shape) size = require_size(ctx, size, "a dense size");
    const DType dtype = sparse.values->dtype();
    const auto target = [&](const Exprs& i) { return kept(sparse.position(i[0]), 0); };
    Value* start = b.fill(shape, zero(dtype));
    if (reducer != Reducer::Sum) {
      start = b.update(start, {sparse.entries()},
                       [&](const Exprs& i, Value*) { return Write{target(i), reducer_identity(reducer, dtype)}; });
    }
    ctx.set_output(0, accumulate(b, reducer, start, {sparse.entries()},
                                 [&](const Exprs& i) { return Write{target(i), load(sparse.values, i)}; }));
  };
}

}  // namespace

void add_sparse_ops(OpTable& table) {
  table.begin_family("Sparse tensors");
  const OpNotes sparse{.outputs = {"output_indices", "output_values", "output_shape"}};
  const std::string not_complex = "No complex numbers.";
  table.add({"SparseToDense"}, import_sparse_to_dense);
  table.add({"SparseReorder"}, import_reorder, {.outputs = {"output_indices", "output_values"}});
  table.add({"SparseReshape"}, import_reshape,
            {"As in TensorFlow, the indices are not checked.", {"output_indices", "output_shape"}});
  table.add({"SparseFillEmptyRows"}, import_fill_empty_rows,
            {.outputs = {"output_indices", "output_values", "empty_row_indicator", "reverse_index_map"}});
  table.add({"SparseConcat"}, import_concat, sparse);
  table.add({"SparseSlice"}, import_slice, sparse);
  table.add({"SparseSplit"}, import_split,
            {.outputs = {"output_indices*num_split", "output_values*num_split", "output_shape*num_split"}});
  table.add({"SparseTensorDenseMatMul"}, import_dense_matmul, {not_complex});
  table.add({"SparseAdd"}, import_add,
            {not_complex + " The indices need not be sorted.", {"sum_indices", "sum_values", "sum_shape"}});
  table.add({"SparseSoftmax"}, import_softmax);
  table.add({"SparseTensorDenseAdd"}, import_dense_add);
  table.add({"SparseDenseCwiseAdd"}, with_dense(ExprKind::Add), {not_complex});
  table.add({"SparseDenseCwiseMul"}, with_dense(ExprKind::Mul), {not_complex});
  table.add({"SparseDenseCwiseDiv"}, with_dense(ExprKind::Div), {not_complex});
  table.add({"SparseReduceSum"}, reduce_to_dense(Reducer::Sum), {"The axes must be constants. " + not_complex});
  table.add({"SparseReduceMax"}, reduce_to_dense(Reducer::Max), {"The axes must be constants."});
  table.begin_family("Ragged tensors");
  table.add({"RaggedFillEmptyRows"}, import_ragged_fill_empty_rows,
            {.outputs = {"output_value_rowids", "output_values", "empty_row_indicator", "reverse_index_map"}});
}

}  // namespace ingot::tf

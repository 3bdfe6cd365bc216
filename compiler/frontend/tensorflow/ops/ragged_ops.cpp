// Ragged tensors: flat values under one or more levels of row splits.
#include <fmt/core.h>

#include "compiler/frontend/tensorflow/ops/common.h"
#include "compiler/tensor/rows.h"

namespace ingot::tf {

using namespace ir;

namespace {

Expr row_start(Value* splits, const Expr& row) { return to_size(load(splits, {row})); }
Expr row_length(Value* splits, const Expr& row) { return row_start(splits, row + 1) - row_start(splits, row); }

// Requires each level to cover the rows of the next, and the last to cover the values.
void require_nested(OpContext& ctx, const Values& levels, const Value* values) {
  require_min_rank(ctx, values, 1);
  if (levels.empty()) ctx.fail("there are no row splits");
  Expr count = values->size(0);
  for (size_t n = levels.size(); n-- > 0;) {
    require_offsets(ctx, levels[n], count);
    count = levels[n]->size(0) - 1;
  }
}

// New rows of given lengths.
struct Rows {
  Rows(OpContext& ctx, const Expr& count, FunctionRef<Expr(const Expr& row)> length)
      : splits(offsets_of(ctx.builder(), count, length)),
        total(require_size(ctx, load(splits, {count}), "the number of values")) {}

  Value* fill(Builder& b, FunctionRef<Expr(const Expr& row, const Expr& column)> element) const {
    Value* rows = rows_from_offsets(b, splits, total);
    return b.compute({total},
                     [&](const Exprs& i) { return element(load(rows, i), i[0] - load(splits, {load(rows, i)})); });
  }

  Value* splits;
  Expr total;
};

// The node's row partitions, from input 3 on, each as row splits.
Values partitions_as_splits(OpContext& ctx) {
  Builder& b = ctx.builder();
  const auto kinds = ctx.node().get<std::vector<std::string>>("row_partition_types");
  Values levels;
  Expr rows;
  for (int n = 0; n < kinds.size(); ++n) {
    if (kinds[n] == "FIRST_DIM_SIZE" && n == 0) {
      rows = require_size(ctx, ctx.input_int(3), "the number of rows");
    } else if (kinds[n] == "ROW_SPLITS") {
      levels.push_back(ctx.input_of_rank(3 + n, 1));
      if (!is_integer(levels.back()->dtype())) ctx.fail("the row splits must be integers");
      ctx.require(greater(levels.back()->size(0), 0), "row splits cannot be empty");
      rows = require_size(ctx, row_start(levels.back(), levels.back()->size(0) - 1), "the last row split");
    } else if (kinds[n] == "VALUE_ROWIDS" && rows) {
      Value* ids = ctx.input(3 + n);
      require_sorted(ctx, ids, "the row ids");
      require_indices(ctx, ids, rows);
      Value* lengths = count_ids(b, ids, rows);
      levels.push_back(offsets_of(b, rows, [&](const Expr& row) { return load(lengths, {row}); }));
      rows = ids->size(0);
    } else {
      ctx.fail(fmt::format("partition {} cannot be of type '{}'", n, kinds[n]));
    }
  }
  return levels;
}

// The shape in input 0, where -1 (alone, or as a size) stands for what the data needs.
Shape padded_shape(OpContext& ctx, const Values& levels, const Value* values) {
  Shape shape = {levels[0]->size(0) - 1};
  for (Value* splits : levels) shape.push_back(longest_row(ctx.builder(), splits));
  shape = join_axes({shape, axes_from(values->shape(), 1)});
  const Exprs wanted = ctx.input_ints(0);
  if (ctx.input(0)->rank() == 0) {
    ctx.require(equal(wanted[0], -1), "a scalar shape must be -1");
    return shape;
  }
  if (wanted.size() != shape.size()) ctx.fail(fmt::format("the shape must have {} sizes", shape.size()));
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const Expr size = select(equal(wanted[axis], -1), shape[axis], wanted[axis]);
    if (axis <= levels.size()) {
      shape[axis] = require_size(ctx, size, "a size of the result");
    } else {
      ctx.require_equal(size, shape[axis], "the shape and that of the values");
    }
  }
  return shape;
}

void import_to_tensor(OpContext& ctx) {
  Builder& b = ctx.builder();
  const Values given = typed_inputs(ctx, 1, 2, kAllTypes);
  Value* values = given[0];
  const Values levels = partitions_as_splits(ctx);
  require_nested(ctx, levels, values);
  const Shape shape = padded_shape(ctx, levels, values);
  const Shape element = axes_from(values->shape(), 1);
  require_same_shape(ctx, broadcast_shapes(ctx, element, given[1]->shape()), element, "the default and one value");
  Value* filler = broadcast_to(b, given[1], element);

  // For each position on the axes so far, the row below that it stands for, or -1.
  Value* rows =
      b.compute({shape[0]}, [&](const Exprs& i) { return select(less(i[0], levels[0]->size(0) - 1), i[0], -1); });
  for (Value* splits : levels) {
    const int axis = rows->rank();
    rows = b.compute(axes_between(shape, 0, axis + 1), [&](const Exprs& i) {
      const Expr row = load(rows, remove_axis(i, axis));
      return when(less(row, 0), -1,
                  select(less(i[axis], row_length(splits, row)), row_start(splits, row) + i[axis], -1));
    });
  }
  ctx.set_output(0, b.compute(shape, [&](const Exprs& i) {
    const Expr row = load(rows, axes_between(i, 0, rows->rank()));
    const Exprs within = axes_from(i, rows->rank());
    return when(less(row, 0), load(filler, within), load(values, join_axes({{row}, within})));
  }));
}

void import_to_sparse(OpContext& ctx) {
  Builder& b = ctx.builder();
  const Values levels = ctx.inputs(0, ctx.input_count() - 1);
  Value* values = ctx.input(ctx.input_count() - 1);
  require_nested(ctx, levels, values);
  Exprs shape = {levels[0]->size(0) - 1};
  Values parents;
  for (size_t n = 0; n < levels.size(); ++n) {
    shape.push_back(longest_row(b, levels[n]));
    const Expr count = n + 1 < levels.size() ? levels[n + 1]->size(0) - 1 : values->size(0);
    parents.push_back(rows_from_offsets(b, levels[n], count));
  }
  shape = join_axes({shape, axes_from(values->shape(), 1)});
  const Expr entries = require_size(ctx, product(values->shape()), "the number of values");
  Value* indices = b.compute({entries, shape.size()}, [&](const Exprs& i) {
    Exprs position = unflatten_index(i[0], values->shape());
    for (size_t n = levels.size(); n-- > 0;) {
      const Expr row = load(parents[n], {position[0]});
      position = insert_axis(with_axis(position, 0, position[0] - row_start(levels[n], row)), 0, row);
    }
    return pick(position, i[1]);
  });
  ctx.set_outputs({indices, b.reshape(values, {entries}), b.pack(DType::I64, shape)});
}

void import_gather(OpContext& ctx) {
  Builder& b = ctx.builder();
  const int count = ctx.input_count() - 2;
  const Values levels = ctx.inputs(0, count);
  Value* values = ctx.input(count);
  Value* indices = ctx.input(count + 1);
  require_nested(ctx, levels, values);
  require_indices(ctx, indices, levels[0]->size(0) - 1);

  // The axes of the indices become rows of equal length.
  Values outputs;
  for (int axis = 1; axis < indices->rank(); ++axis) {
    outputs.push_back(b.compute({product(axes_between(indices->shape(), 0, axis)) + 1},
                                [&](const Exprs& i) { return i[0] * indices->size(axis); }));
  }
  Value* picked = cast_tensor(b, DType::I64, flatten(b, indices));
  for (Value* splits : levels) {
    const Rows rows(ctx, picked->size(0), [&](const Expr& row) { return row_length(splits, load(picked, {row})); });
    outputs.push_back(rows.splits);
    picked = rows.fill(
        b, [&](const Expr& row, const Expr& column) { return row_start(splits, load(picked, {row})) + column; });
  }
  if (indices->rank() == 0) outputs.erase(outputs.begin());
  if (outputs.size() != ctx.node().get<int64_t>("OUTPUT_RAGGED_RANK")) ctx.fail("'OUTPUT_RAGGED_RANK' is wrong");
  for (Value*& splits : outputs) splits = cast_tensor(b, levels[0]->dtype(), splits);
  outputs.push_back(take_rows(b, values, picked));
  ctx.set_outputs(outputs);
}

Expr range_length(const Expr& start, const Expr& limit, const Expr& delta) {
  if (is_float(start.dtype())) {
    return clamp(cast(DType::I64, unary(ExprKind::Ceil, (limit - start) / delta)), 0, kMaxSize + 1);
  }
  // Unsigned differences are right however far apart the ends are.
  const Expr rises = greater(delta, 0);
  const auto upwards = [&](const Expr& x) { return select(rises, cast(DType::U64, x), -cast(DType::U64, x)); };
  const Expr steps = minimum((upwards(limit) - upwards(start) - 1) / upwards(delta), kMaxSize) + 1;
  return select(select(rises, less(start, limit), less(limit, start)), cast(DType::I64, steps), 0);
}

void import_range(OpContext& ctx) {
  Builder& b = ctx.builder();
  const Values given = typed_inputs(ctx, 0, 3, kReals);
  Expr count;
  for (const Value* operand : given) {
    if (operand->rank() > 1) ctx.fail("starts, limits and deltas must be scalars or vectors");
    if (operand->rank() == 1)
      count = ctx.require_equal(count ? count : operand->size(0), operand->size(0), "the lengths");
  }
  if (!count) count = 1;
  const auto at = [&](int operand, const Expr& row) {
    return load(given[operand], Exprs(given[operand]->rank(), row));
  };
  ctx.require_all({count}, [&](const Exprs& i) { return not_equal(at(2, i[0]), 0); }, "a delta is zero");
  const Rows rows(ctx, count, [&](const Expr& row) { return range_length(at(0, row), at(1, row), at(2, row)); });
  const DType splits_type = ctx.dtype_attr("Tsplits", DType::I64);
  if (!is_integer(splits_type)) ctx.fail("Tsplits must be an integer type");
  ctx.set_output(0, cast_tensor(b, splits_type, rows.splits));
  // TensorFlow adds the step again and again, so rounding errors add up along a row.
  Value* is_first = rows.fill(b, [](const Expr&, const Expr& column) { return equal(column, 0); });
  Value* steps = rows.fill(
      b, [&](const Expr& row, const Expr& column) { return select(equal(column, 0), at(0, row), at(2, row)); });
  ctx.set_output(1, b.update(steps, steps->shape(), [&](const Exprs& i, Value* so_far) {
    return Write{i, load(so_far, {i[0] - 1}) + load(so_far, i), ~load(is_first, i)};
  }));
}

}  // namespace

void add_ragged_ops(OpTable& table) {
  table.begin_family("Ragged tensors");
  table.add({"RaggedTensorToTensor"}, import_to_tensor);
  table.add({"RaggedTensorToSparse"}, import_to_sparse,
            {.outputs = {"sparse_indices", "sparse_values", "sparse_dense_shape"}});
  table.add({"RaggedGather"}, import_gather,
            {.outputs = {"output_nested_splits*OUTPUT_RAGGED_RANK", "output_dense_values"}});
  table.add({"RaggedRange"}, import_range, {.outputs = {"rt_nested_splits", "rt_dense_values"}});
}

}  // namespace ingot::tf

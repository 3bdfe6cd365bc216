// The gradients of ops on segments and sparse tensors.
#include "compiler/frontend/tensorflow/ops/common.h"
#include "compiler/frontend/tensorflow/ops/training/sums.h"
#include "compiler/frontend/tensorflow/ops/training/traits.h"
#include "compiler/tensor/rows.h"

namespace ingot::tf {

using namespace ir;

namespace {

// What a segment's sum was divided by, given the number of its rows.
using Divisor = Expr (*)(const Expr& count);

// The second version of these ops gives only the rows that were picked, in rising order, and their numbers.
ImportOp sparse_segment_gradient(Divisor divisor) {
  return [=](OpContext& ctx) {
    Builder& b = ctx.builder();
    Value* dy = typed_input(ctx, 0, kFloats);
    require_min_rank(ctx, dy, 1);
    Value *picked = ctx.input_of_rank(1, 1), *segments = ctx.input_of_rank(2, 1);
    const Expr count = ctx.require_equal(picked->size(0), segments->size(0), "the numbers of indices and segment ids");
    Expr rows = require_size(ctx, ctx.input_int(3), "the number of rows");
    require_indices(ctx, picked, rows);
    require_indices(ctx, segments, dy->size(0));
    if (ctx.node().op.ends_with("V2")) {
      Value* sorted = take_rows(b, picked, sorted_order(b, b.reshape(cast_tensor(b, DType::I64, picked), {count, 1})));
      Value* distinct = take_rows(b, sorted, group_rows(b, sorted).first_row);
      ctx.set_output(1, distinct);
      rows = distinct->size(0);
      picked = flatten(
          b, search_sorted(b, b.reshape(distinct, {1, rows}), b.reshape(picked, {1, count}), Side::BeforeEquals));
    }
    Value* sizes = count_ids(b, segments, dy->size(0));
    Value* zeros = b.fill(with_axis(dy->shape(), 0, rows), zero(widened(dy->dtype())));
    Value* sums = accumulate(b, Reducer::Sum, zeros, with_axis(dy->shape(), 0, count), [&](const Exprs& i) {
      const Expr segment = to_size(load(segments, {i[0]}));
      const Expr term = widen(load(dy, with_axis(i, 0, segment)));
      return Write{with_axis(i, 0, to_size(load(picked, {i[0]}))),
                   term / divisor(cast(term.dtype(), load(sizes, {segment})))};
    });
    ctx.set_output(0, cast_tensor(b, dy->dtype(), sums));
  };
}

Value* indices_input(OpContext& ctx, int index) {
  ctx.input_of_rank(index, 2);
  return typed_input(ctx, index, type_set(DType::I64));
}

// For each row of `wanted`, the gradient (input 0) of the entry of `indices` that is at the same place, or zero.
Value* gradients_at(OpContext& ctx, Value* indices, Value* wanted) {
  Builder& b = ctx.builder();
  Value* dy = typed_input(ctx, 0, kNumbers);
  require_same_shape(ctx, dy->shape(), {indices->size(0)}, "the gradient and the entries");
  ctx.require_equal(indices->size(1), wanted->size(1), "the ranks of the sparse tensors");
  const Groups places = group_rows(b, b.concat({indices, wanted}, 0));
  return b.compute({wanted->size(0)}, [&](const Exprs& i) {
    const Expr entry = to_size(load(places.first_row, {load(places.of_row, {indices->size(0) + i[0]})}));
    return when(less(entry, dy->size(0)), load(dy, {entry}), zero(dy->dtype()));
  });
}

void import_sparse_add_gradient(OpContext& ctx) {
  for (const int term : {0, 1})
    ctx.set_output(term, gradients_at(ctx, indices_input(ctx, 3), indices_input(ctx, term + 1)));
}

void import_sparse_slice_gradient(OpContext& ctx) {
  Value* sliced = indices_input(ctx, 3);
  Value* start = typed_input(ctx, 2, type_set(DType::I64));
  require_same_shape(ctx, start->shape(), {sliced->size(1)}, "the start and an index");
  Value* moved_back =
      ctx.builder().compute(sliced->shape(), [&](const Exprs& i) { return load(sliced, i) + load(start, {i[1]}); });
  ctx.set_output(0, gradients_at(ctx, moved_back, indices_input(ctx, 1)));
}

void import_fill_empty_rows_gradient(OpContext& ctx) {
  Builder& b = ctx.builder();
  Value *places = ctx.input_of_rank(0, 1), *dy = ctx.input_of_rank(1, 1);
  typed_input(ctx, 1, kNumbers);
  require_indices(ctx, places, dy->size(0));
  Value* uses = count_ids(b, places, dy->size(0));
  Value* d_filler = sum_all(b, dy->shape(), [&](const Exprs& i) {
    return widen(select(equal(load(uses, i), 0), load(dy, i), zero(dy->dtype())));
  });
  ctx.set_outputs({take_rows(b, dy, places), cast_tensor(b, dy->dtype(), d_filler)});
}

}  // namespace

void add_sparse_gradient_ops(OpTable& table) {
  table.begin_family(kGradientFamily);
  const auto add_segments = [&](const std::string& name, Divisor divisor) {
    table.add({name}, sparse_segment_gradient(divisor));
    table.add({name + "V2"}, sparse_segment_gradient(divisor), {.outputs = {"output", "sorted_unique_indices"}});
  };
  add_segments("SparseSegmentSumGrad", [](const Expr& count) { return one(count.dtype()); });
  add_segments("SparseSegmentMeanGrad", [](const Expr& count) { return count; });
  add_segments("SparseSegmentSqrtNGrad", [](const Expr& count) { return unary(ExprKind::Sqrt, count); });
  table.add({"SparseAddGrad"}, import_sparse_add_gradient, {.outputs = {"a_val_grad", "b_val_grad"}});
  table.add({"SparseSliceGrad"}, import_sparse_slice_gradient);
  table.add({"SparseFillEmptyRowsGrad", "RaggedFillEmptyRowsGrad"}, import_fill_empty_rows_gradient,
            {.outputs = {"d_values", "d_default_value"}});
}

}  // namespace ingot::tf

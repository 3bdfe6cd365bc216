// Reductions over segments of rows, and counting into bins.
#include "compiler/frontend/tensorflow/ops/common.h"
#include "compiler/tensor/rows.h"
#include "compiler/tensor/segments.h"

namespace ingot::tf {

using namespace ir;

namespace {

Value* data_input(OpContext& ctx, Reducer reducer) {
  return typed_input(ctx, 0, reducer == Reducer::Min || reducer == Reducer::Max ? kReals : kNumbers);
}

// What becomes of a segment's total, given the number of its rows, which is positive.
using Finish = Expr (*)(const Expr& total, const Expr& count);

Expr total_itself(const Expr& total, const Expr&) { return total; }

Expr mean(const Expr& total, const Expr& count) {
  if (is_integer(total.dtype())) return apply(ExprKind::Div, {total, cast(total.dtype(), count)});
  return total / cast(total.dtype(), count);
}

Expr root_scaled(const Expr& total, const Expr& count) {
  return total / cast(total.dtype(), unary(ExprKind::Sqrt, cast(DType::F64, count)));
}

// Without a number of segments, the last id gives it. With a `finish`, an empty segment is zero.
void reduce_sorted_segments(OpContext& ctx, Reducer reducer, Finish finish, Value* data, Value* ids, Expr segments) {
  Builder& b = ctx.builder();
  require_sorted(ctx, ids, "the segment ids");
  const Expr rows = ctx.require_equal(data->size(0), ids->size(0), "the numbers of rows and of segment ids");
  if (!segments) segments = when(greater(rows, 0), to_size(load(ids, {rows - 1})) + 1, 0);
  segments = require_size(ctx, segments, "the number of segments");
  const auto id_at = [&](const Expr& row) { return to_size(load(ids, {row})); };
  ctx.require(when(greater(rows, 0), greater_equal(id_at(0), 0) & less(id_at(rows - 1), segments), boolean(true)),
              "an index is not in [0, {})", {segments});
  if (data->dtype() == DType::C64 && reducer == Reducer::Product) {
    return ctx.set_output(0, reduce_segments(ctx, reducer, data, ids, segments));
  }
  // A segment's rows are neighbours, so its total can stay in a register.
  Value* ends = b.update(b.fill({segments + 1}, 0), {rows},
                         [&](const Exprs& i, Value*) { return Write{{id_at(i[0]) + 1}, i[0] + 1}; });
  Value* starts = scan(b, ends, 0, 0, [](const Expr& x, const Expr& y) { return maximum(x, y); });
  Value* counts = b.compute({segments}, [&](const Exprs& i) { return load(starts, {i[0] + 1}) - load(starts, i); });
  Value* result = b.compute(with_axis(data->shape(), 0, segments), [&](const Exprs& i) {
    const Exprs k = inner_indices({load(counts, {i[0]})});
    return reduce(reducer, k, widen(load(data, with_axis(i, 0, load(starts, {i[0]}) + k[0]))));
  });
  if (finish != nullptr) {
    result = b.compute(result->shape(), [&](const Exprs& i) {
      const Expr count = load(counts, {i[0]});
      return select(greater(count, 0), finish(load(result, i), count), zero(result->dtype()));
    });
  }
  ctx.set_output(0, cast_tensor(b, data->dtype(), result));
}

ImportOp sorted_segments(Reducer reducer, Finish finish = nullptr) {
  return [=](OpContext& ctx) {
    Value* data = data_input(ctx, reducer);
    require_min_rank(ctx, data, 1);
    reduce_sorted_segments(ctx, reducer, finish, data, ctx.input(1), {});
  };
}

ImportOp sparse_segments(Finish finish = nullptr) {
  return [=](OpContext& ctx) {
    Value* data = typed_input(ctx, 0, kReals);
    require_min_rank(ctx, data, 1);
    Value* picked = ctx.input_of_rank(1, 1);
    require_indices(ctx, picked, data->size(0));
    const Expr segments = ctx.input_count() > 3 ? ctx.input_int(3) : Expr();
    reduce_sorted_segments(ctx, Reducer::Sum, finish, take_rows(ctx.builder(), data, picked), ctx.input(2), segments);
  };
}

ImportOp unsorted_segments(Reducer reducer) {
  return [=](OpContext& ctx) {
    Value* data = data_input(ctx, reducer);
    ctx.set_output(0, reduce_segments(ctx, reducer, data, typed_input(ctx, 1, kIntegers), ctx.input_int(2)));
  };
}

// Counts `values` into bins. The last two inputs are the number of bins and the weights, which may be empty.
// The result has the axes `rows` before that of the bins, and `row_of` gives a value's position on them.
void count_into_bins(OpContext& ctx, Value* values, const Shape& rows, FunctionRef<Exprs(const Exprs&)> row_of) {
  Builder& b = ctx.builder();
  const int last = ctx.input_count() - 1;
  ctx.input_of_rank(last - 1, 0);
  const Expr bins = require_size(ctx, ctx.input_int(last - 1), "the number of bins");
  ctx.require_all(
      values->shape(), [&](const Exprs& i) { return greater_equal(load(values, i), 0); }, "a value is negative");
  Value* weights = typed_input(ctx, last, kNumbers);
  const DType dtype = weights->dtype();
  const Expr weight_count = b.resolve(product(weights->shape()));
  const Expr value_count = product(values->shape());
  ctx.require(equal(weight_count, 0) | equal(weight_count, value_count), "there are {} weights for {} values",
              {weight_count, value_count});
  weights = b.reshape(weights, {weight_count});
  const bool is_binary = ctx.node().get<bool>("binary_output", false);
  Value* blank = b.fill(join_axes({rows, {bins}}), zero(dtype));
  ctx.set_output(0, b.update(blank, values->shape(), [&](const Exprs& i, Value* so_far) {
    const Expr bin = to_size(load(values, i));
    const Exprs position = join_axes({row_of(i), {bin}});
    const Expr weight = weight_count.as_int() == 0 ? one(dtype)
                                                   : when(equal(weight_count, 0), one(dtype),
                                                          load(weights, {flatten_index(i, values->shape())}));
    return Write{position, is_binary ? one(dtype) : load(so_far, position) + weight, less(bin, bins)};
  }));
}

void import_bincount(OpContext& ctx) {
  count_into_bins(ctx, typed_input(ctx, 0, kIntegers), {}, [](const Exprs&) { return Exprs(); });
}

void import_dense_bincount(OpContext& ctx) {
  Value* values = typed_input(ctx, 0, kIntegers);
  if (values->rank() < 2) return import_bincount(ctx);
  count_into_bins(ctx, values, {ctx.input_of_rank(0, 2)->size(0)}, [](const Exprs& i) { return Exprs{i[0]}; });
}

void import_ragged_bincount(OpContext& ctx) {
  Builder& b = ctx.builder();
  Value* values = typed_input(ctx, 1, kIntegers);
  values = flatten(b, values);
  Value* splits = ctx.input(0);
  require_offsets(ctx, splits, values->size(0));
  Value* rows = rows_from_offsets(b, splits, values->size(0));
  count_into_bins(ctx, values, {splits->size(0) - 1}, [&](const Exprs& i) { return Exprs{load(rows, i)}; });
}

void import_sparse_bincount(OpContext& ctx) {
  ctx.input_of_rank(1, 1);
  Value* values = typed_input(ctx, 1, kIntegers);
  Value* indices = typed_input(ctx, 0, type_set(DType::I64));
  const Shape shape = ctx.input_sizes(2);
  require_same_shape(ctx, indices->shape(), {values->size(0), shape.size()}, "the indices and the values");
  if (shape.empty()) ctx.fail("the dense shape is empty");
  if (shape.size() == 1) return count_into_bins(ctx, values, {}, [](const Exprs&) { return Exprs(); });
  require_indices(ctx, slice_axis(ctx.builder(), indices, 1, 0, 1), shape[0]);
  count_into_bins(ctx, values, {shape[0]}, [&](const Exprs& i) { return Exprs{load(indices, {i[0], 0})}; });
}

}  // namespace

void add_segment_ops(OpTable& table) {
  table.begin_family("Segments and bins");
  table.add({"SegmentSum"}, sorted_segments(Reducer::Sum));
  table.add({"SegmentProd"}, sorted_segments(Reducer::Product));
  table.add({"SegmentMean"}, sorted_segments(Reducer::Sum, mean));
  table.add({"SegmentMin"}, sorted_segments(Reducer::Min, total_itself), {kKeepsNan});
  table.add({"SegmentMax"}, sorted_segments(Reducer::Max, total_itself), {kKeepsNan});
  table.add({"UnsortedSegmentSum"}, unsorted_segments(Reducer::Sum));
  table.add({"UnsortedSegmentProd"}, unsorted_segments(Reducer::Product));
  table.add({"UnsortedSegmentMin"}, unsorted_segments(Reducer::Min));
  table.add({"UnsortedSegmentMax"}, unsorted_segments(Reducer::Max));
  table.add({"SparseSegmentSum", "SparseSegmentSumWithNumSegments"}, sparse_segments());
  table.add({"SparseSegmentMean", "SparseSegmentMeanWithNumSegments"}, sparse_segments(mean));
  table.add({"SparseSegmentSqrtN", "SparseSegmentSqrtNWithNumSegments"}, sparse_segments(root_scaled));
  table.add({"Bincount"}, import_bincount);
  table.add({"DenseBincount"}, import_dense_bincount);
  table.add({"RaggedBincount"}, import_ragged_bincount);
  table.add({"SparseBincount"}, import_sparse_bincount);
}

}  // namespace ingot::tf

// Cutting tensors apart, and joining them.
#include <algorithm>

#include "compiler/frontend/tensorflow/ops/common.h"
#include "compiler/frontend/tensorflow/ops/strided_slice.h"
#include "compiler/tensor/shared_ops.h"

namespace ingot::tf {

using namespace ir;

namespace {

void import_slice(OpContext& ctx) {
  ctx.input_of_rank(1, 1);
  ctx.input_of_rank(2, 1);
  const Exprs begin = ctx.input_ints(1);
  ctx.set_output(0, checked_slice(ctx, ctx.input(0), begin, ctx.input_ints(2)));
}

void import_strided_slice(OpContext& ctx) {
  Value* x = ctx.input(0);
  const StridedSlice window = read_strided_slice(ctx);
  ctx.set_output(0, ctx.builder().compute(window.shape(), [&](const Exprs& i) { return load(x, window.source(i)); }));
}

void import_strided_slice_update(OpContext& ctx) {
  Builder& b = ctx.builder();
  Value* x = ctx.input(0);
  const StridedSlice window = read_strided_slice(ctx);
  Value* value = typed_input(ctx, 4, type_set(x->dtype()));
  // As in NumPy, the value may have more axes than the slice if they are of size 1.
  const int extra = std::max(value->rank() - static_cast<int>(window.shape().size()), 0);
  const Shape padded = join_axes({Shape(extra, Expr(1)), window.shape()});
  require_same_shape(ctx, broadcast_shapes(ctx, value->shape(), padded), padded, "the value and the slice");
  ctx.set_output(0, b.update(x, window.shape(), [&](const Exprs& i, Value*) {
    const Exprs position = join_axes({Exprs(extra, Expr(0)), i});
    return Write{window.source(i), load(value, broadcast_position(b, value->shape(), padded, position))};
  }));
}

void import_split(OpContext& ctx) { import_equal_split(ctx, output_count(ctx, "num_split", 1)); }

void import_split_v(OpContext& ctx) {
  Value* x = ctx.input(0);
  const Exprs listed = ctx.input_ints(1);
  if (std::ssize(listed) != output_count(ctx, "num_split", 1)) ctx.fail("there must be one size for each piece");
  ctx.set_outputs(
      for_each_axis(ctx, ctx.input_int(2), x->rank(), [&](int axis) { return split_by_sizes(ctx, x, axis, listed); }));
}

void import_unpack(OpContext& ctx) {
  Value* x = ctx.input(0);
  const int axis = normalize_axis(ctx, ctx.node().get<int64_t>("axis", 0), x->rank());
  const int count = output_count(ctx, "num", 0);
  ctx.require_equal(x->size(axis), count, "the size and the number of pieces");
  for (int n = 0; n < count; ++n) ctx.set_output(n, slice_at(ctx.builder(), x, axis, n));
}

void import_concat(OpContext& ctx, int first_piece, int axis_input) {
  const Values pieces = typed_inputs(ctx, first_piece, ctx.input_count() - 1, kAllTypes);
  ctx.set_outputs(for_each_axis(ctx, ctx.input_int(axis_input), pieces[0]->rank(),
                                [&](int axis) { return Values{concatenate(ctx, pieces, axis)}; }));
}

void import_parallel_concat(OpContext& ctx) {
  const Values pieces = typed_inputs(ctx, 0, ctx.input_count(), kAllTypes);
  require_min_rank(ctx, pieces[0], 1);
  ctx.set_output(0, concatenate(ctx, pieces, 0));
}

void import_pack(OpContext& ctx) {
  const Values pieces = typed_inputs(ctx, 0, ctx.input_count(), kAllTypes);
  ctx.set_output(0, stack(ctx, pieces, normalize_axis(ctx, ctx.node().get<int64_t>("axis", 0), pieces[0]->rank() + 1)));
}

}  // namespace

void add_slice_ops(OpTable& table) {
  table.begin_family("Slicing and joining");
  table.add({"Slice"}, import_slice);
  table.add({"StridedSlice"}, import_strided_slice);
  table.add({"TensorStridedSliceUpdate"}, import_strided_slice_update);
  const OpNotes pieces = {.limits = "At most 65,536 pieces."};
  table.add({"Split"}, import_split, pieces);
  table.add({"SplitV"}, import_split_v, {.limits = "At most 65,536 pieces, or 64 if their sizes are not constant."});
  table.add({"Unpack"}, import_unpack, pieces);
  table.add({"Concat"}, [](OpContext& ctx) { import_concat(ctx, 1, 0); });
  table.add({"ConcatV2"}, [](OpContext& ctx) { import_concat(ctx, 0, ctx.input_count() - 1); });
  table.add({"ParallelConcat"}, import_parallel_concat);
  table.add({"Pack"}, import_pack);
}

}  // namespace ingot::tf

// Cutting tensors apart, and joining them.
#include <fmt/core.h>

#include <algorithm>

#include "compiler/frontend/tensorflow/ops/common.h"
#include "compiler/frontend/tensorflow/ops/strided_slice.h"

namespace ingot::tf {

using namespace ir;

namespace {

void import_slice(OpContext& ctx) {
  const Shape from = ctx.input_shape(0);
  ctx.input_of_rank(1, 1);
  ctx.input_of_rank(2, 1);
  const Exprs begin = ctx.input_ints(1);
  Shape shape = ctx.input_ints(2);
  if (begin.size() != from.size() || shape.size() != from.size()) {
    ctx.fail(fmt::format("begin and size must each have {} elements", from.size()));
  }
  for (size_t axis = 0; axis < from.size(); ++axis) {
    const Expr rest = from[axis] - begin[axis];
    shape[axis] = select(ctx.builder().resolve(equal(shape[axis], -1)), rest, shape[axis]);
    ctx.require(greater_equal(begin[axis], 0) & less_equal(begin[axis], from[axis]) & greater_equal(shape[axis], 0) &
                    less_equal(shape[axis], rest),
                "a slice of {} elements from {} does not fit a size of {}", {shape[axis], begin[axis], from[axis]});
  }
  ctx.set_output(0, slice(ctx.builder(), ctx.input(0), begin, shape));
}

void import_strided_slice(OpContext& ctx) {
  Value* x = ctx.input(0);
  const StridedSlice window(ctx);
  ctx.set_output(0, ctx.builder().compute(window.shape(), [&](const Exprs& i) { return load(x, window.source(i)); }));
}

void import_strided_slice_update(OpContext& ctx) {
  Builder& b = ctx.builder();
  Value* x = ctx.input(0);
  const StridedSlice window(ctx);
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

Values split(Builder& b, Value* tensor, int axis, const Exprs& sizes) {
  Values pieces;
  Expr begin = 0;
  for (const Expr& size : sizes) {
    pieces.push_back(slice_axis(b, tensor, axis, begin, size));
    begin = begin + size;
  }
  return pieces;
}

void import_split(OpContext& ctx) {
  Value* x = ctx.input(1);
  const int count = output_count(ctx, "num_split", 1);
  ctx.set_outputs(for_each_axis(ctx, ctx.input_int(0), x->rank(), [&](int axis) {
    const Expr size = ctx.builder().resolve(x->size(axis));
    ctx.require(equal(size % count, 0), "a size of {} does not split into {} equal pieces", {size, count});
    return split(ctx.builder(), x, axis, Exprs(count, size / count));
  }));
}

void import_split_v(OpContext& ctx) {
  Builder& b = ctx.builder();
  Value* x = ctx.input(0);
  const Exprs listed = ctx.input_ints(1);
  if (std::ssize(listed) != output_count(ctx, "num_split", 1)) ctx.fail("there must be one size for each piece");
  Exprs is_wildcard;
  Expr wildcards = 0, given = 0;
  for (const Expr& size : listed) {
    is_wildcard.push_back(b.resolve(equal(size, -1)));
    wildcards = wildcards + cast(DType::I64, is_wildcard.back());
    given = given + require_size(ctx, select(is_wildcard.back(), 0, size), "a piece's size");
  }
  ctx.require(less_equal(wildcards, 1), "only one size may be -1");
  ctx.set_outputs(for_each_axis(ctx, ctx.input_int(2), x->rank(), [&](int axis) {
    const Expr whole = b.resolve(x->size(axis));
    ctx.require(select(equal(wildcards, 0), equal(given, whole), less_equal(given, whole)),
                "the pieces add up to {}, but the size is {}", {given, whole});
    Exprs sizes;
    for (size_t n = 0; n < listed.size(); ++n) sizes.push_back(select(is_wildcard[n], whole - given, listed[n]));
    return split(b, x, axis, sizes);
  }));
}

void import_unpack(OpContext& ctx) {
  Value* x = ctx.input(0);
  const int axis = normalize_axis(ctx, ctx.node().get<int64_t>("axis", 0), x->rank());
  const int count = output_count(ctx, "num", 0);
  ctx.require_equal(x->size(axis), count, "the size and the number of pieces");
  for (int n = 0; n < count; ++n) {
    ctx.set_output(n, ctx.builder().compute(remove_axis(x->shape(), axis),
                                            [&](const Exprs& i) { return load(x, insert_axis(i, axis, n)); }));
  }
}

Value* concatenate(OpContext& ctx, const Values& pieces, int axis) {
  for (Value* piece : pieces) {
    if (piece->rank() != pieces[0]->rank()) ctx.fail("the pieces differ in rank");
    require_same_shape(ctx, remove_axis(pieces[0]->shape(), axis), remove_axis(piece->shape(), axis), "the pieces");
  }
  return pieces.size() == 1 ? pieces[0] : ctx.builder().concat(pieces, axis);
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
  constexpr size_t kFewScalars = 16;
  Builder& b = ctx.builder();
  Values pieces = typed_inputs(ctx, 0, ctx.input_count(), kAllTypes);
  const int axis = normalize_axis(ctx, ctx.node().get<int64_t>("axis", 0), pieces[0]->rank() + 1);
  Shape shape = pieces[0]->shape();
  for (Value* piece : pieces) shape = require_same_shape(ctx, shape, piece->shape(), "the pieces");
  if (shape.empty() && pieces.size() <= kFewScalars) {
    Exprs elements;
    for (Value* piece : pieces) elements.push_back(load(piece));
    return ctx.set_output(0, b.pack(pieces[0]->dtype(), elements));
  }
  for (Value*& piece : pieces) piece = b.reshape(piece, insert_axis(shape, axis, 1));
  ctx.set_output(0, concatenate(ctx, pieces, axis));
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

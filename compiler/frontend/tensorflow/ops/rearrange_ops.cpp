// Ops that move, repeat or surround a tensor's elements.
#include <fmt/core.h>

#include "compiler/frontend/limits.h"
#include "compiler/frontend/tensorflow/ops/common.h"
#include "compiler/tensor/complex_math.h"

namespace ingot::tf {

using namespace ir;

namespace {

Exprs one_per_axis(OpContext& ctx, int index, std::string_view what) {
  ctx.input_of_rank(index, 1);
  Exprs items = ctx.input_ints(index);
  if (std::ssize(items) != ctx.input(0)->rank()) {
    ctx.fail(fmt::format("{} must have {} elements, not {}", what, ctx.input(0)->rank(), items.size()));
  }
  return items;
}

// The order may be known only at run time. When it is a constant, all the selecting folds away.
Value* transposed(OpContext& ctx) {
  Value* x = ctx.input(0);
  Exprs order = one_per_axis(ctx, 1, "the permutation");
  flag_axes(ctx, order, x->rank());
  for (Expr& axis : order) axis = normalize_axis(ctx, axis, x->rank());
  const Shape from = ctx.input_shape(0);
  Shape shape;
  for (const Expr& axis : order) shape.push_back(pick(from, axis));
  return ctx.builder().compute(shape, [&](const Exprs& i) {
    Exprs source(i.size(), Expr(0));
    for (size_t axis = 0; axis < i.size(); ++axis) {
      for (size_t k = 0; k < i.size(); ++k)
        source[axis] = source[axis] + i[k] * cast(DType::I64, equal(order[k], axis));
    }
    return load(x, source);
  });
}

void import_invert_permutation(OpContext& ctx) {
  Builder& b = ctx.builder();
  Value* order = ctx.input_of_rank(0, 1);
  require_indices(ctx, order, order->size(0));
  Value* unset = b.fill(order->shape(), integer(order->dtype(), -1));
  Value* inverse = b.update(unset, order->shape(), [&](const Exprs& i, Value*) {
    return Write{{to_size(load(order, i))}, cast(order->dtype(), i[0])};
  });
  ctx.require_all(
      order->shape(), [&](const Exprs& i) { return greater_equal(load(inverse, i), 0); },
      "the permutation repeats an index");
  ctx.set_output(0, inverse);
}

void import_tile(OpContext& ctx) { ctx.set_output(0, tile(ctx, ctx.input(0), one_per_axis(ctx, 1, "the multiples"))); }

Padding read_padding(OpContext& ctx) {
  require_same_shape(ctx, ctx.input_shape(1), {ctx.input(0)->rank(), 2}, "the paddings and [rank, 2]");
  return checked_padding(ctx, ctx.input_shape(0), ctx.input_ints(1));
}

void import_pad(OpContext& ctx) {
  Value* x = ctx.input(0);
  const Padding padding = read_padding(ctx);
  const Expr filler = ctx.input_count() > 2 ? scalar_input(ctx, 2, type_set(x->dtype())) : zero(x->dtype());
  ctx.set_output(0, pad(ctx.builder(), x, padding, filler));
}

void import_mirror_pad(OpContext& ctx) {
  const Mirror mirror = ctx.choice_attr("mode", {"REFLECT", "SYMMETRIC"}) == 0 ? Mirror::Reflect : Mirror::Symmetric;
  ctx.set_output(0, mirror_pad(ctx, ctx.input(0), read_padding(ctx), mirror));
}

void import_reverse(OpContext& ctx) {
  const int rank = ctx.input(0)->rank();
  Value* flags = typed_input(ctx, 1, kBools);
  require_same_shape(ctx, flags->shape(), {rank}, "the flags and [rank]");
  Exprs is_reversed;
  for (int axis = 0; axis < rank; ++axis) is_reversed.push_back(load(flags, {axis}));
  ctx.set_output(0, reverse_axes(ctx.builder(), ctx.input(0), is_reversed));
}

void import_reverse_v2(OpContext& ctx) {
  ctx.input_of_rank(1, 1);
  ctx.set_output(0, reverse_axes(ctx.builder(), ctx.input(0), flag_axes(ctx, ctx.input_ints(1), ctx.input(0)->rank())));
}

void import_reverse_sequence(OpContext& ctx) {
  Value* x = ctx.input(0);
  Value* lengths = ctx.input_of_rank(1, 1);
  const auto listed_time = ctx.node().get<int64_t>("seq_dim"), listed_batch = ctx.node().get<int64_t>("batch_dim", 0);
  if (listed_time < 0 || listed_batch < 0 || listed_time == listed_batch) {
    ctx.fail("seq_dim and batch_dim must differ, and must not be negative");
  }
  const int time = normalize_axis(ctx, listed_time, x->rank()), batch = normalize_axis(ctx, listed_batch, x->rank());
  ctx.set_output(0, reverse_sequences(ctx, x, lengths, batch, time));
}

void import_roll(OpContext& ctx) {
  const Shape shape = ctx.input_shape(0);
  const Exprs shifts = ctx.input_ints(1), axes = ctx.input_ints(2);
  if (shifts.size() != axes.size()) ctx.fail("there must be one shift for each axis");
  if (axes.size() > kMaxRank)
    ctx.refuse(fmt::format("there are more than {} shifts", kMaxRank), "add up those of each axis");
  Exprs totals(shape.size(), Expr(0));
  for (size_t n = 0; n < axes.size(); ++n) {
    const Expr rolled = normalize_axis(ctx, axes[n], static_cast<int>(shape.size()));
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      totals[axis] = totals[axis] + select(equal(rolled, axis), shifts[n] % shape[axis], 0);
    }
  }
  Builder& b = ctx.builder();
  Value* x = ctx.input(0);
  for (int axis = 0; axis < x->rank(); ++axis) {
    const Expr moved = b.uniform(totals[axis] % shape[axis]), rest = shape[axis] - moved;
    Value* tail = slice_axis(b, x, axis, rest, moved);
    x = b.concat({tail, slice_axis(b, x, axis, 0, rest)}, axis);
  }
  ctx.set_output(0, x);
}

}  // namespace

void add_rearrange_ops(OpTable& table) {
  table.begin_family("Rearranging and padding");
  table.add({"Transpose"}, [](OpContext& ctx) { ctx.set_output(0, transposed(ctx)); });
  table.add({"ConjugateTranspose"}, [](OpContext& ctx) {
    ctx.set_output(0, map_elements(ctx.builder(), transposed(ctx), [](const Expr& z) { return conjugate(z); }));
  });
  table.add({"InvertPermutation"}, import_invert_permutation);
  table.add({"Tile"}, import_tile);
  table.add({"Pad", "PadV2"}, import_pad);
  table.add({"MirrorPad"}, import_mirror_pad);
  table.add({"Reverse"}, import_reverse);
  table.add({"ReverseV2"}, import_reverse_v2);
  table.add({"ReverseSequence"}, import_reverse_sequence);
  table.add({"Roll"}, import_roll, {.limits = fmt::format("At most {} shifts.", kMaxRank)});
}

}  // namespace ingot::tf

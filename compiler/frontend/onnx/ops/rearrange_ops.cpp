// Slicing, joining, padding, and moving a tensor's elements.
#include <numeric>

#include "compiler/frontend/onnx/ops/common.h"
#include "compiler/tensor/shared_ops.h"
#include "compiler/tensor/space_blocks.h"

namespace ingot::onnx {

using namespace ir;

namespace {

void import_transpose(OpContext& ctx) {
  Ints reversed(ctx.input(0)->rank());
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  ctx.set_output(0, checked_transpose(ctx, ctx.input(0), ctx.get<Ints>("perm", reversed)));
}

// Gives a fixed length to the starts, ends and steps, as where they are slices themselves. They are as long as the
// axes. Without those, they are filled up to the rank with items that keep a whole axis.
void fix_list_lengths(OpContext& ctx) {
  const auto is_fixed = [&](int index) { return static_shape(ctx.input_shape(index)).has_value(); };
  if (!ctx.has_input(1) || !ctx.has_input(2)) return;
  if (is_fixed(1) && is_fixed(2) && (!ctx.has_input(4) || is_fixed(4))) return;
  const bool has_axes = ctx.has_input(3);
  const Expr length = has_axes ? std::ssize(ctx.input_ints(3)) : ctx.input(0)->rank();
  const Expr given = has_axes ? length : ctx.input_of_rank(1, 1)->size(0);
  ctx.require(less_equal(given, length), "there are {} starts for {} axes", {given, length});
  for (const auto& [index, filler] : {std::pair<int, int64_t>{1, 0}, {2, kMaxSize}, {4, 1}}) {
    if (!ctx.has_input(index)) continue;
    Value* list = typed_input(ctx, index, kIntegers, 1);
    ctx.require_equal(list->size(0), given, "the lists' lengths");
    const auto item = [&](const Exprs& i) { return when(less(i[0], given), cast(DType::I64, load(list, i)), filler); };
    ctx.replace_input(index, Item::of(ctx.builder().compute({length}, item)));
  }
}

void import_slice(OpContext& ctx) {
  Value* x = ctx.input(0);
  fix_list_lengths(ctx);
  const auto starts = ctx.ints("starts", 1), ends = ctx.ints("ends", 2);
  if (!starts || !ends) ctx.fail("it needs starts and ends");
  const Exprs axes = ctx.ints("axes", 3).value_or(axis_range(0, static_cast<int>(starts->size())));
  const Exprs steps = ctx.has_input(4) ? ctx.input_ints(4) : Exprs(starts->size(), Expr(1));
  const auto spread = [&](const Exprs& items, int64_t other) {
    return spread_over_axes(ctx, axes, items, Exprs(x->rank(), Expr(other)));
  };
  const Shape shape = ctx.input_shape(0);
  const Exprs strides = spread(steps, 1);
  Exprs firsts = spread(*starts, 0);
  // Unlike in NumPy, a backward slice that starts before the axis starts at its first element.
  for (size_t n = 0; n < shape.size(); ++n)
    firsts[n] = select(less(strides[n], 0) & less(firsts[n], -1), maximum(firsts[n], -shape[n]), firsts[n]);
  const StridedSlice window(ctx, shape, {firsts, spread(*ends, kMaxSize), strides});
  ctx.set_output(0, ctx.builder().compute(window.shape(), [&](const Exprs& i) { return load(x, window.source(i)); }));
}

void import_split(OpContext& ctx) {
  Value* x = ctx.input(0);
  const int axis = ctx.axis("axis", 0, x->rank()), count = ctx.output_count();
  const Expr whole = ctx.input_shape(0)[axis];
  Exprs sizes = ctx.ints("split", 1).value_or(Exprs());
  if (count == 0 || ctx.get<int64_t>("num_outputs", count) != count || (!sizes.empty() && std::ssize(sizes) != count)) {
    ctx.fail("there must be one piece for each output");
  }
  if (sizes.empty()) {
    // From opset 18 the last piece may be smaller.
    if (ctx.opset() < 18)
      ctx.require(equal(whole % count, 0), "a size of {} does not split into {} equal pieces", {whole, count});
    sizes.assign(count, ceil_div(whole, count));
    sizes.back() = require_size(ctx, whole - sizes[0] * (count - 1), "the last piece's size");
  }
  ctx.set_outputs(split_by_sizes(ctx, x, axis, sizes));
}

void import_concat(OpContext& ctx) {
  Values pieces = typed_inputs(ctx, 0, ctx.input_count(), kAllTypes);
  // PyTorch lets an empty vector stand for nothing, whatever the rank of the others.
  Values others = pieces;
  std::erase_if(others, [](const Value* piece) { return piece->shape() == Shape{0}; });
  if (!others.empty()) pieces = others;
  ctx.set_output(0, concatenate(ctx, pieces, normalize_axis(ctx, ctx.get<int64_t>("axis"), pieces[0]->rank())));
}

void import_tile(OpContext& ctx) {
  const Exprs multiples = ctx.input_ints(1);
  if (std::ssize(multiples) != ctx.input(0)->rank()) ctx.fail("there must be one number of repeats for each axis");
  ctx.set_output(0, tile(ctx, ctx.input(0), multiples));
}

// Joined from pieces, so that the interior is a plain copy. `source` maps a position outside the axis to one inside.
Value* pad_from_inside(OpContext& ctx, Value* x, const Padding& padding,
                       FunctionRef<Expr(const Expr& position, const Expr& size)> source) {
  Builder& b = ctx.builder();
  for (int axis = 0; axis < x->rank(); ++axis) {
    const Expr size = b.resolve(x->size(axis));
    ctx.require(greater(size, 0) | equal(padding.shape[axis], 0), "an empty axis has no elements to pad with");
    const auto margin = [&](const Expr& first, const Expr& count) {
      return b.compute(with_axis(x->shape(), axis, count),
                       [&](const Exprs& i) { return load(x, with_axis(i, axis, source(first + i[axis], size))); });
    };
    Value* before = margin(-padding.before[axis], padding.before[axis]);
    x = b.concat({before, x, margin(size, padding.after[axis])}, axis);
  }
  return x;
}

void import_pad(OpContext& ctx) {
  Builder& b = ctx.builder();
  Value* x = ctx.input(0);
  const Exprs amounts = ctx.ints("pads", 1).value_or(Exprs());
  const Exprs axes = ctx.has_input(3) ? ctx.input_ints(3) : axis_range(0, x->rank());
  if (amounts.size() != 2 * axes.size()) ctx.fail("there must be two paddings for each axis");
  const int count = static_cast<int>(axes.size());
  const Exprs zeros(x->rank(), Expr(0));
  const Exprs before = spread_over_axes(ctx, axes, axes_between(amounts, 0, count), zeros);
  const Exprs after = spread_over_axes(ctx, axes, axes_from(amounts, count), zeros);
  Padding padding{before, after, ctx.input_shape(0)};
  for (int axis = 0; axis < x->rank(); ++axis) {
    const auto is_moderate = [](const Expr& amount) { return in_range(amount + kMaxSize, 2 * kMaxSize); };
    ctx.require(is_moderate(before[axis]) & is_moderate(after[axis]), "paddings of {} and {} are too large",
                {before[axis], after[axis]});
    padding.shape[axis] = require_size(ctx, before[axis] + padding.shape[axis] + after[axis], "a padded size");
  }
  const Expr filler =
      scalar_or(ctx, 2, ctx.has("value") ? real(x->dtype(), ctx.get<double>("value")) : zero(x->dtype()));
  const std::string_view mode = ctx.choice("mode", {"constant", "reflect", "edge", "wrap"});
  if (mode == "constant") return ctx.set_output(0, pad(b, x, padding, filler));

  // Negative padding cuts first.
  for (int axis = 0; axis < x->rank(); ++axis) {
    const Expr cut = b.uniform(maximum(-before[axis], 0));
    x = slice_axis(b, x, axis, cut, require_size(ctx, x->size(axis) - cut - maximum(-after[axis], 0), "a cut size"));
    padding.before[axis] = b.uniform(maximum(before[axis], 0));
    padding.after[axis] = b.uniform(maximum(after[axis], 0));
  }
  ctx.set_output(0, pad_from_inside(ctx, x, padding, [&](const Expr& position, const Expr& size) {
                   if (mode == "edge") return clamp(position, 0, size - 1);
                   if (mode == "wrap") return position % size;
                   const Expr period = maximum(2 * size - 2, 1);
                   return minimum(position % period, period - position % period);
                 }));
}

void import_center_crop_pad(OpContext& ctx) {
  Value* x = ctx.input(0);
  const Shape from = ctx.input_shape(0);
  const Exprs axes = ctx.has("axes") ? to_shape(ctx.get<Ints>("axes")) : axis_range(0, x->rank());
  Padding padding{.shape = spread_over_axes(ctx, axes, ctx.input_sizes(1), from)};
  for (int axis = 0; axis < x->rank(); ++axis)
    padding.before.push_back(apply(ExprKind::Div, {padding.shape[axis] - from[axis], 2}));
  ctx.set_output(0, pad(ctx.builder(), x, padding, zero(x->dtype())));
}

void import_trilu(OpContext& ctx) {
  Value* x = ctx.input(0);
  require_min_rank(ctx, x, 2);
  const Expr offset = ctx.has_input(1) ? ctx.input_int(1) : Expr(0);
  const bool is_upper = ctx.flag("upper", true);
  ctx.set_output(0, ctx.builder().compute(x->shape(), [&](const Exprs& i) {
    const Expr diagonal = i.back() - i[i.size() - 2];
    return select(is_upper ? greater_equal(diagonal, offset) : less_equal(diagonal, offset), load(x, i),
                  zero(x->dtype()));
  }));
}

void import_reverse_sequence(OpContext& ctx) {
  Value* x = ctx.input(0);
  const int batch = ctx.axis("batch_axis", 1, x->rank()), time = ctx.axis("time_axis", 0, x->rank());
  if (batch == time) ctx.fail("the batch and time axes must differ");
  ctx.set_output(0, reverse_sequences(ctx, x, ctx.input_of_rank(1, 1), batch, time));
}

Expr block_size(OpContext& ctx) {
  const Expr size = require_size(ctx, ctx.get<int64_t>("blocksize"), "'blocksize'");
  ctx.require(greater(size, 0), "'blocksize' must be positive");
  return size;
}

void import_depth_to_space(OpContext& ctx) {
  Builder& b = ctx.builder();
  Value* x = ctx.input_of_rank(0, 4);
  const Expr block = block_size(ctx), channels = b.resolve(x->size(1));
  if (ctx.choice("mode", {"DCR", "CRD"}) == "CRD") {
    // The channels are ordered as [channel, place in block], and the formula wants the reverse.
    const Expr area = block * block;
    ctx.require(equal(channels % area, 0), "{} channels do not divide into blocks of {}", {channels, area});
    Value* split = b.reshape(x, {x->size(0), channels / area, area, x->size(2), x->size(3)});
    x = b.reshape(transpose(b, split, {0, 2, 1, 3, 4}), x->shape());
  }
  ctx.set_output(0, channels_first(ctx, depth_to_space(ctx, channels_last(ctx, x), block)));
}

void import_space_to_depth(OpContext& ctx) {
  Builder& b = ctx.builder();
  Value* x = ctx.input_of_rank(0, 4);
  const Expr block = block_size(ctx);
  Value* y = channels_first(ctx, space_to_depth(ctx, channels_last(ctx, x), block));
  if (ctx.choice("mode", {"DCR", "CRD"}) == "CRD") {
    Value* split = b.reshape(y, {y->size(0), block * block, x->size(1), y->size(2), y->size(3)});
    y = b.reshape(transpose(b, split, {0, 2, 1, 3, 4}), y->shape());
  }
  ctx.set_output(0, y);
}

}  // namespace

void add_rearrange_ops(OpTable& table) {
  table.begin_family("Slicing, joining and padding");
  const OpNotes moves{.keeps_levels = true};
  table.add({"Transpose"}, import_transpose, moves);
  table.add({"Slice"}, import_slice, moves);
  table.add({"Split"}, import_split, {"At most 64 pieces, if their sizes are not constant."});
  table.add({"Concat"}, import_concat);
  table.add({"Tile"}, import_tile);
  table.add({"Pad"}, import_pad);
  table.add({"CenterCropPad"}, import_center_crop_pad);
  table.add({"Trilu"}, import_trilu);
  table.add({"ReverseSequence"}, import_reverse_sequence);
  table.add({"DepthToSpace"}, import_depth_to_space, moves);
  table.add({"SpaceToDepth"}, import_space_to_depth, moves);
}

}  // namespace ingot::onnx

// Constants, fills, and the ops that read a shape or give a tensor another one.
#include <algorithm>

#include "compiler/frontend/onnx/ops/common.h"
#include "compiler/tensor/fill.h"

namespace ingot::onnx {

using namespace ir;

namespace {

void import_constant(OpContext& ctx) {
  for (const char* name : {"value", "sparse_value"}) {
    if (ctx.has(name)) return ctx.set_item(0, ctx.translator().constant(ctx.get<StoredTensor>(name)));
  }
  for (const char* name : {"value_float", "value_floats", "value_int", "value_ints", "value_string", "value_strings"}) {
    if (ctx.has(name)) return ctx.set_output(0, ctx.builder().constant(ctx.attribute_as_array(name)));
  }
  ctx.fail("it has no value");
}

void import_constant_of_shape(OpContext& ctx) {
  const Array value = ctx.has("value") ? ctx.attribute_as_array("value") : Array(DType::F32, {});
  if (value.size() != 1) ctx.fail("'value' must have one element");
  ctx.set_output(
      0, ctx.builder().fill(require_short(ctx, ctx.input_sizes(0)), from_bits(value.dtype(), value.bits_at(0))));
}

void import_range(OpContext& ctx) {
  Builder& b = ctx.builder();
  const DType dtype = typed_inputs(ctx, 0, 3, kReals)[0]->dtype();
  if (ctx.dtype("stash_type", DType::F32) != DType::F32 && dtype != widened(dtype))
    ctx.refuse("Ingot counts in float32", "leave out the attribute 'stash_type'");
  const auto argument = [&](int index) {
    return is_integer(dtype) ? ctx.input_int(index) : widen(scalar_input(ctx, index, kFloats));
  };
  const Expr start = argument(0), limit = argument(1), step = argument(2);
  ctx.require(not_equal(step, 0), "the step must not be 0");
  // A step that leads away from the limit gives no elements.
  const Expr end = b.resolve(select(greater(step, 0), maximum(limit, start), minimum(limit, start)));
  ctx.set_output(0, range(ctx, dtype, start, end, step));
}

void import_eye_like(OpContext& ctx) {
  Value* x = ctx.input_of_rank(0, 2);
  const DType dtype = ctx.dtype("dtype", x->dtype());
  if (dtype == DType::String) ctx.fail("the result cannot hold strings");
  const auto offset = ctx.get<int64_t>("k", 0);
  ctx.set_output(
      0, ctx.builder().compute(x->shape(), [&](const Exprs& i) { return cast(dtype, equal(i[1] - i[0], offset)); }));
}

void import_one_hot(OpContext& ctx) {
  Builder& b = ctx.builder();
  const Expr depth = require_size(ctx, cast(DType::I64, scalar_input(ctx, 1, kReals)), "the depth");
  Value* hot = wrap_indices(ctx, cast_tensor(b, DType::I64, typed_input(ctx, 0, kReals)), depth);
  Value* values = ctx.input(2);
  require_same_shape(ctx, values->shape(), {2}, "the values and a pair");
  ctx.set_output(0,
                 one_hot(b, hot, ctx.axis("axis", -1, hot->rank() + 1), depth, load(values, {1}), load(values, {0})));
}

void import_shape(OpContext& ctx) {
  const Shape shape = ctx.input_shape(0);
  const int64_t rank = std::ssize(shape);
  const auto bound = [&](std::string_view name, int64_t fallback) {
    const auto axis = ctx.get<int64_t>(name, fallback);
    return static_cast<int>(std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank));
  };
  const int start = bound("start", 0);
  ctx.set_output(0, ctx.builder().pack(DType::I64, axes_between(shape, start, std::max(start, bound("end", rank)))));
}

// Without `allowzero`, a 0 stands for the input's size on that axis.
void import_reshape(OpContext& ctx) {
  const Shape from = ctx.input_shape(0);
  Exprs shape = require_short(ctx, ctx.input_ints(1));
  const size_t copyable = ctx.flag("allowzero") ? 0 : std::min(shape.size(), from.size());
  for (size_t axis = 0; axis < copyable; ++axis) {
    Expr& size = shape[axis];
    if (size.is_constant() || size.range().low < 0) {
      size = select(equal(size, 0), from[axis], size);
    } else if (size != from[axis]) {
      // The size was computed from others. A choice here would hide that from every later op.
      ctx.require(not_equal(size, 0) | equal(from[axis], 0),
                  "a computed size of 0 would stand for the input's {}; export the model with allowzero", {from[axis]});
    }
  }
  ctx.set_output(0, reshape(ctx, ctx.input(0), shape));
}

void import_flatten(OpContext& ctx) {
  const Shape from = ctx.input_shape(0);
  const int rank = static_cast<int>(from.size());
  const int axis = ctx.get<int64_t>("axis", 1) == rank ? rank : ctx.axis("axis", 1, rank);
  ctx.set_output(
      0, ctx.builder().reshape(ctx.input(0), {product(axes_between(from, 0, axis)), product(axes_from(from, axis))}));
}

// For each axis, how many before it are not flagged.
Exprs count_unflagged(const Exprs& flags) {
  Exprs counts = {0};
  for (const Expr& flag : flags) counts.push_back(counts.back() + cast(DType::I64, ~flag));
  return counts;
}

void import_squeeze(OpContext& ctx) {
  const Shape from = ctx.input_shape(0);
  Exprs axes = ctx.ints("axes", 1).value_or(Exprs());
  Expr has_true_rank = boolean(true);
  if (axes.empty()) {
    for (size_t axis = 0; axis < from.size(); ++axis) {
      if (from[axis].is_one()) axes.emplace_back(axis);
      if (!from[axis].is_constant()) has_true_rank = has_true_rank & not_equal(from[axis], 1);
    }
  }
  const Exprs is_dropped = flag_axes(ctx, axes, static_cast<int>(from.size())), places = count_unflagged(is_dropped);
  Shape shape(from.size() - axes.size(), Expr(0));
  for (size_t axis = 0; axis < from.size(); ++axis) {
    ctx.require(~is_dropped[axis] | equal(from[axis], 1), "axis {} has size {}, so it cannot be squeezed",
                {axis, from[axis]});
    for (size_t k = 0; k < shape.size(); ++k)
      shape[k] = select(~is_dropped[axis] & equal(places[axis], k), from[axis], shape[k]);
  }
  Item squeezed = Item::of(ctx.builder().reshape(ctx.input(0), shape));
  if (!has_true_rank.is_true()) squeezed.has_true_rank = has_true_rank;
  ctx.set_item(0, squeezed);
}

void import_unsqueeze(OpContext& ctx) {
  const Shape from = ctx.input_shape(0);
  const Exprs axes = require_short(ctx, ctx.has("axes") ? *ctx.ints("axes", 1) : ctx.input_ints(1));
  const Exprs is_new = flag_axes(ctx, axes, static_cast<int>(from.size() + axes.size())),
              places = count_unflagged(is_new);
  Shape shape;
  for (size_t axis = 0; axis < is_new.size(); ++axis)
    shape.push_back(from.empty() ? Expr(1) : select(is_new[axis], 1, pick(from, places[axis])));
  ctx.set_output(0, ctx.builder().reshape(ctx.input(0), shape));
}

void import_expand(OpContext& ctx) {
  const Shape shape = broadcast_shapes(ctx, ctx.input_shape(0), require_short(ctx, ctx.input_sizes(1)));
  ctx.set_output(0, broadcast_to(ctx.builder(), ctx.input(0), shape));
}

void import_dropout(OpContext& ctx) {
  Builder& b = ctx.builder();
  ctx.ignore({"ratio", "seed", "is_test"});
  const Expr drops_nothing = ctx.has_input(1) ? equal(scalar_input(ctx, 1, kFloats), 0) : boolean(false);
  if (!(drops_nothing | ~scalar_or(ctx, 2, boolean(false))).is_true()) {
    ctx.refuse("dropout in training mode is not supported", "export the model for inference, after model.eval()");
  }
  ctx.set_item(0, ctx.item(0));
  ctx.set_output(1, b.fill(ctx.input_shape(0), ctx.opset() < 10 ? one(ctx.input(0)->dtype()) : boolean(true)));
}

}  // namespace

void add_shape_ops(OpTable& table) {
  table.begin_family("Constants and fills");
  table.add({"Constant"}, import_constant);
  table.add({"ConstantOfShape"}, import_constant_of_shape);
  table.add({"Range"}, import_range);
  table.add({"EyeLike"}, import_eye_like);
  table.add({"OneHot"}, import_one_hot);

  table.begin_family("Shapes");
  const OpNotes moves{.keeps_levels = true};
  table.add({"Identity"}, [](OpContext& ctx) { ctx.set_item(0, ctx.item(0)); }, {.is_elementwise = true});
  table.add({"Dropout"}, import_dropout, {"Not in training mode."});
  table.add({"Shape"}, import_shape);
  table.add({"Size"}, [](OpContext& ctx) { ctx.set_output(0, ctx.builder().scalar(product(ctx.input_shape(0)))); });
  table.add(
      {"Reshape"}, import_reshape,
      {"A size computed from free sizes that comes to 0 does not copy the input's size, and fails the call.", true});
  table.add({"Flatten"}, import_flatten, moves);
  table.add({"Squeeze"}, import_squeeze,
            {"Without `axes`, an output keeps a free axis whose size is 1. Such a size fails the call if any but "
             "elementwise ops follow.",
             true});
  table.add({"Unsqueeze"}, import_unsqueeze, moves);
  table.add({"Expand"}, import_expand);
}

}  // namespace ingot::onnx

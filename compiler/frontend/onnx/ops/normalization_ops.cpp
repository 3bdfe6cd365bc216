// Normalisation over a batch, a layer, an instance, a group or neighbouring channels.

#include "compiler/frontend/onnx/ops/common.h"
#include "compiler/tensor/normalization.h"

namespace ingot::onnx {

using namespace ir;

namespace {

using X = const Expr&;

// The statistics keep their axes, with size 1.
struct Standardized {
  Value *values, *mean, *variance, *inverse_deviation;
};

Value* combine_tensors(OpContext& ctx, ExprKind kind, Value* x, Value* statistics) {
  return map_broadcast(ctx, {x, statistics}, [&](const Exprs& e) { return apply(kind, e); });
}

Value* mean_of_squares(OpContext& ctx, Value* x, const Exprs& axes) {
  const Reduction reduction(ctx, x, axes, true);
  Value* sums = reduction.apply(Reducer::Sum, [](X element) { return element * element; });
  return map_elements(ctx.builder(), sums, [&](X sum) { return sum / cast(sum.dtype(), reduction.count()); });
}

Value* inverse_root(OpContext& ctx, Value* variance) {
  const double epsilon = ctx.get<double>("epsilon", 1e-5);
  return map_elements(ctx.builder(), variance, [&](X v) { return 1 / unary(ExprKind::Sqrt, v + epsilon); });
}

// Half-precision statistics are always taken in f32, which is the default of `stash_type`.
Value* wide_input(OpContext& ctx) {
  ctx.ignore({"stash_type"});
  Value* x = typed_input(ctx, 0, kFloats);
  return cast_tensor(ctx.builder(), widened(x->dtype()), x);
}

Standardized standardize(OpContext& ctx, Value* x, const Exprs& axes) {
  Value* mean = Reduction(ctx, x, axes, true).mean();
  Value* deviations = combine_tensors(ctx, ExprKind::Sub, x, mean);
  Value* variance = mean_of_squares(ctx, deviations, axes);
  Value* factors = inverse_root(ctx, variance);
  return {combine_tensors(ctx, ExprKind::Mul, deviations, factors), mean, variance, factors};
}

// x * input 1 + input 2, in the type of input 0. With `sizes` the two are vectors, and take that shape first.
Value* scale_and_shift(OpContext& ctx, Value* x, const std::optional<Shape>& sizes = std::nullopt) {
  const auto reader = [&](int index) {
    Value* given = cast_tensor(ctx.builder(), x->dtype(), typed_input(ctx, index, kFloats));
    return broadcast_reader(ctx, sizes ? reshape(ctx, given, *sizes) : given, x->shape());
  };
  const auto scale = reader(1), shift = ctx.has_input(2) ? reader(2) : nullptr;
  return ctx.builder().compute(x->shape(), [&](const Exprs& i) {
    const Expr scaled = load(x, i) * scale(i);
    return cast(ctx.input(0)->dtype(), shift ? scaled + shift(i) : scaled);
  });
}

// [channels, 1, 1, ...], which broadcasts over an image.
Shape channel_shape(const Value* image) { return with_axis(Shape(image->rank() - 1, Expr(1)), 0, image->size(1)); }

void import_layer_norm(OpContext& ctx) {
  Value* x = wide_input(ctx);
  const Standardized normal = standardize(ctx, x, axis_range(ctx.axis("axis", -1, x->rank()), x->rank()));
  ctx.set_output(0, scale_and_shift(ctx, normal.values));
  ctx.set_output(1, cast_tensor(ctx.builder(), ctx.dtype("stash_type", DType::F32), normal.mean));
  ctx.set_output(2, cast_tensor(ctx.builder(), ctx.dtype("stash_type", DType::F32), normal.inverse_deviation));
}

void import_rms_norm(OpContext& ctx) {
  Value* x = wide_input(ctx);
  Value* factors = inverse_root(ctx, mean_of_squares(ctx, x, axis_range(ctx.axis("axis", -1, x->rank()), x->rank())));
  ctx.set_output(0, scale_and_shift(ctx, combine_tensors(ctx, ExprKind::Mul, x, factors)));
}

void import_instance_norm(OpContext& ctx) {
  Value* x = wide_input(ctx);
  require_min_rank(ctx, x, 3);
  ctx.set_output(0, scale_and_shift(ctx, standardize(ctx, x, axis_range(2, x->rank())).values, channel_shape(x)));
}

// Opset 18 has a scale and a shift for each group, and 21 for each channel.
void import_group_norm(OpContext& ctx) {
  Builder& b = ctx.builder();
  Value* x = wide_input(ctx);
  require_min_rank(ctx, x, 2);
  const Expr groups = require_size(ctx, ctx.get<int64_t>("num_groups"), "'num_groups'"),
             channels = b.resolve(x->size(1));
  ctx.require(greater(groups, 0) & equal(channels % groups, 0), "{} channels do not divide into {} groups",
              {channels, groups});
  Value* grouped = b.reshape(x, insert_axis(with_axis(x->shape(), 1, channels / groups), 1, groups));
  Value* normal = standardize(ctx, grouped, axis_range(2, grouped->rank())).values;
  if (ctx.opset() >= 21) normal = b.reshape(normal, x->shape());
  ctx.set_output(0, b.reshape(scale_and_shift(ctx, normal, channel_shape(normal)), x->shape()));
}

Exprs all_but_channels(const Value* x) { return remove_axis(axis_range(0, x->rank()), 1); }

void normalize_by_batch(OpContext& ctx, Value* x, double momentum) {
  Builder& b = ctx.builder();
  const Standardized normal = standardize(ctx, x, all_but_channels(x));
  ctx.set_output(0, scale_and_shift(ctx, normal.values, channel_shape(x)));
  for (const auto& [index, fresh] : {std::pair{3, normal.mean}, {4, normal.variance}}) {
    Value* old = typed_input(ctx, index, kFloats);
    require_channels(ctx, old, x->size(1));
    ctx.set_output(index - 2, map_broadcast(ctx, {old, flatten(b, fresh)}, [&](const Exprs& e) {
                     return cast(old->dtype(), cast(x->dtype(), e[0]) * momentum + e[1] * (1 - momentum));
                   }));
  }
}

void import_batch_norm(OpContext& ctx) {
  Builder& b = ctx.builder();
  Value* x = wide_input(ctx);
  const Shape shape = x->shape();
  require_min_rank(ctx, x, 2);
  ctx.ignore({"is_test"});
  const double momentum = ctx.get<double>("momentum", 0.9);
  if (ctx.flag("training_mode")) return normalize_by_batch(ctx, x, momentum);
  // In opsets 7 and 8 every position may have its own statistics.
  if (!ctx.flag("spatial", true)) x = b.reshape(x, {shape[0], product(axes_from(shape, 1))});
  const auto vector = [&](int index) {
    return cast_tensor(b, x->dtype(), flatten(b, typed_input(ctx, index, kFloats)));
  };
  Value* y = normalize_batch(ctx, x, 1, {vector(1), vector(2), vector(3), vector(4), ctx.get<double>("epsilon", 1e-5)});
  ctx.set_output(0, cast_tensor(b, ctx.input(0)->dtype(), b.reshape(y, shape)));
}

void import_mean_variance_norm(OpContext& ctx) {
  Value* x = wide_input(ctx);
  const Exprs listed = to_shape(ctx.get<Ints>("axes", {0, 2, 3}));
  const Exprs axes = listed.empty() ? axis_range(0, x->rank()) : listed;
  const double epsilon = ctx.get<double>("epsilon", 1e-9);
  Value* deviations = combine_tensors(ctx, ExprKind::Sub, x, Reduction(ctx, x, axes, true).mean());
  ctx.set_output(0, map_broadcast(ctx, {deviations, mean_of_squares(ctx, deviations, axes)}, [&](const Exprs& e) {
                   return cast(ctx.input(0)->dtype(), e[0] / (unary(ExprKind::Sqrt, e[1]) + epsilon));
                 }));
}

void import_lp_norm(OpContext& ctx) {
  Value* x = wide_input(ctx);
  const auto p = ctx.get<int64_t>("p", 2);
  if (p != 1 && p != 2) ctx.fail("'p' must be 1 or 2");
  const Reduction reduction(ctx, x, {ctx.get<int64_t>("axis", -1)}, true);
  Value* sums = reduction.apply(Reducer::Sum, [&](X e) { return p == 1 ? unary(ExprKind::Abs, e) : e * e; });
  Value* norms = p == 1 ? sums : map_elements(ctx.builder(), sums, [](X sum) { return unary(ExprKind::Sqrt, sum); });
  ctx.set_output(0, map_broadcast(ctx, {x, norms}, [&](const Exprs& e) {
                   return cast(ctx.input(0)->dtype(), select(equal(e[1], 0), e[1], e[0] / e[1]));
                 }));
}

void import_lrn(OpContext& ctx) {
  const auto size = ctx.get<int64_t>("size");
  if (size < 1 || size > kMaxSize) ctx.fail(fmt::format("'size' cannot be {}", size));
  const LocalResponse norm{(size - 1) / 2, size / 2, ctx.get<double>("bias", 1),
                           ctx.get<double>("alpha", 1e-4) / static_cast<double>(size), ctx.get<double>("beta", 0.75)};
  Value* image = channels_last(ctx, typed_input(ctx, 0, kFloats));
  ctx.set_output(0, channels_first(ctx, normalize_local_response(ctx.builder(), image, norm)));
}

}  // namespace

void add_normalization_ops(OpTable& table) {
  table.begin_family("Normalisation and losses");
  table.add({"BatchNormalization"}, import_batch_norm, {"Training mode needs opset 14."});
  table.add({"LayerNormalization"}, import_layer_norm);
  table.add({"RMSNormalization"}, import_rms_norm);
  table.add({"InstanceNormalization"}, import_instance_norm);
  table.add({"GroupNormalization"}, import_group_norm);
  table.add({"MeanVarianceNormalization"}, import_mean_variance_norm);
  table.add({"LpNormalization"}, import_lp_norm);
  table.add({"LRN"}, import_lrn);
}

}  // namespace ingot::onnx

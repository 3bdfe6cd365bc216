// The gradients of batch normalisation and of local response normalisation.
#include "compiler/frontend/tensorflow/ops/layout.h"
#include "compiler/frontend/tensorflow/ops/training/sums.h"
#include "compiler/frontend/tensorflow/ops/training/traits.h"
#include "compiler/tensor/normalization.h"

namespace ingot::tf {

using namespace ir;

namespace {

// What the gradients of all forms of batch normalisation start from. The vectors have one number a channel.
struct BatchSums {
  BatchSums(OpContext& ctx, Value* dy, Value* x, int axis, Value* mean, Value* variance, double epsilon)
      : shape(require_same_shape(ctx, dy->shape(), x->shape(), "the gradient and the values")) {
    Builder& b = ctx.builder();
    for (const Value* vector : {mean, variance}) require_channels(ctx, vector, shape[axis]);
    precision = map_elements(b, variance, [&](const Expr& v) { return 1 / unary(ExprKind::Sqrt, widen(v) + epsilon); });
    plain = sum_by_channel(b, shape, axis, [&](const Exprs& i) { return widen(load(dy, i)); });
    centred = sum_by_channel(b, shape, axis, [&](const Exprs& i) {
      return widen(load(dy, i)) * (widen(load(x, i)) - widen(load(mean, {i[axis]})));
    });
  }

  Shape shape;
  // One over the standard deviation.
  Value* precision;
  // The sums of dy, and of dy * (x - mean).
  Value *plain, *centred;
};

void import_fused_batch_norm_gradient(OpContext& ctx) {
  Builder& b = ctx.builder();
  const Values tensors = typed_inputs(ctx, 0, 2, kFloats);
  Value *dy = tensors[0], *x = tensors[1];
  if (x->rank() != 5) ctx.input_of_rank(1, 4);
  const int axis = Layout(ctx, x->rank()).channel_axis();
  const Values vectors = typed_inputs(ctx, 2, 3, type_set(widened(x->dtype())));
  Value *scale = vectors[0], *mean = vectors[1];
  require_channels(ctx, scale, x->size(axis));
  const BatchSums sums(ctx, dy, x, axis, mean, vectors[2], ctx.node().get<double>("epsilon", 0.0001));
  const auto by_channel = [&](FunctionRef<Expr(const Exprs&)> formula) { return b.compute(scale->shape(), formula); };

  const Expr count = cast(scale->dtype(), product(remove_axis(sums.shape, axis)));
  Value* factors = by_channel([&](const Exprs& c) { return load(scale, c) * load(sums.precision, c); });
  Value* shifts = by_channel([&](const Exprs& c) { return load(sums.plain, c) / count; });
  Value* slopes = by_channel([&](const Exprs& c) {
    return load(sums.centred, c) / count * load(sums.precision, c) * load(sums.precision, c);
  });
  // In training, x also reaches the result through the batch's mean and variance.
  const bool is_training = ctx.node().get("is_training", true);
  Value* dx = b.compute(sums.shape, [&](const Exprs& i) {
    const Exprs c = {i[axis]};
    Expr term = widen(load(dy, i));
    if (is_training) term = term - load(shifts, c) - (widen(load(x, i)) - load(mean, c)) * load(slopes, c);
    return cast(x->dtype(), term * load(factors, c));
  });
  Value* d_scale = by_channel([&](const Exprs& c) {
    return select(equal(count, 0), zero(scale->dtype()), load(sums.centred, c) * load(sums.precision, c));
  });
  Value* nothing = b.constant(Array(scale->dtype(), {0}));
  ctx.set_outputs({dx, d_scale, sums.plain, nothing, nothing});
}

void import_global_normalization_gradient(OpContext& ctx) {
  Builder& b = ctx.builder();
  const Values given = typed_inputs(ctx, 0, 5, kFloats);
  Value *x = ctx.input_of_rank(0, 4), *gamma = given[3], *dy = given[4];
  const BatchSums sums(ctx, dy, x, 3, given[1], given[2], ctx.node().get<double>("variance_epsilon"));
  const bool is_scaled = ctx.node().get<bool>("scale_after_normalization");
  if (is_scaled) require_channels(ctx, gamma, x->size(3));
  const auto precision = [&](const Exprs& c) { return load(sums.precision, c); };
  const auto factor = [&](const Exprs& c) { return is_scaled ? precision(c) * widen(load(gamma, c)) : precision(c); };
  const auto by_channel = [&](FunctionRef<Expr(const Exprs&)> formula) {
    return cast_tensor(b, x->dtype(), b.compute({x->size(3)}, formula));
  };
  ctx.set_outputs({
      b.compute(sums.shape, [&](const Exprs& i) { return cast(x->dtype(), widen(load(dy, i)) * factor({i[3]})); }),
      by_channel([&](const Exprs& c) { return -load(sums.plain, c) * factor(c); }),
      by_channel(
          [&](const Exprs& c) { return load(sums.centred, c) * factor(c) * precision(c) * precision(c) * -0.5; }),
      by_channel([&](const Exprs& c) { return load(sums.plain, c); }),
      by_channel([&](const Exprs& c) { return load(sums.centred, c) * precision(c) * (is_scaled ? 1 : 0); }),
  });
}

void import_lrn_gradient(OpContext& ctx) {
  Builder& b = ctx.builder();
  const Node& node = ctx.node();
  const Values given = typed_inputs(ctx, 0, 3, kFloats);
  Value *dy = ctx.input_of_rank(0, 4), *x = given[1], *y = given[2];
  require_same_shape(ctx, x->shape(), y->shape(), "the input and the output");
  const Shape shape = require_same_shape(ctx, dy->shape(), x->shape(), "the gradient and the values");
  const Expr radius = minimum(require_size(ctx, node.get<int64_t>("depth_radius", 5), "'depth_radius'"), shape[3]);
  const auto sum_nearby = [&](FunctionRef<Expr(const Exprs&)> term) {
    return b.compute(shape, [&](const Exprs& i) {
      const Exprs k = inner_indices({radius * 2 + 1});
      const Expr channel = i[3] + k[0] - radius;
      return reduce(Reducer::Sum, k,
                    when(in_range(channel, shape[3]), term(with_axis(i, 3, channel)), zero(widened(x->dtype()))));
    });
  };
  const double alpha = node.get<double>("alpha", 1), beta = node.get<double>("beta", 0.5);
  Value* norms = map_elements(b, sum_nearby([&](const Exprs& i) { return widen(load(x, i)) * widen(load(x, i)); }),
                              [&](const Expr& sum) { return sum * alpha + node.get<double>("bias", 1); });
  Value* through_norms =
      sum_nearby([&](const Exprs& i) { return widen(load(dy, i)) * widen(load(y, i)) / load(norms, i); });
  ctx.set_output(0, b.compute(shape, [&](const Exprs& i) {
    const Expr direct = widen(load(dy, i)) * unary(ExprKind::Exp, unary(ExprKind::Log, load(norms, i)) * -beta);
    return cast(x->dtype(), direct - widen(load(x, i)) * load(through_norms, i) * (2 * alpha * beta));
  }));
}

}  // namespace

void add_normalization_gradient_ops(OpTable& table) {
  table.begin_family(kGradientFamily);
  table.add({"FusedBatchNormGrad", "FusedBatchNormGradV2"}, import_fused_batch_norm_gradient,
            {.outputs = {"x_backprop", "scale_backprop", "offset_backprop", "reserve_space_3", "reserve_space_4"}});
  table.add({"FusedBatchNormGradV3"}, import_fused_batch_norm_gradient,
            {.outputs = {"x_backprop", "scale_backprop", "offset_backprop", "reserve_space_4", "reserve_space_5"}});
  table.add({"BatchNormWithGlobalNormalizationGrad"}, import_global_normalization_gradient,
            {.outputs = {"dx", "dm", "dv", "db", "dg"}});
  table.add({"LRNGrad"}, import_lrn_gradient);
}

}  // namespace ingot::tf

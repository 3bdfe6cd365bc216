// Batch and local response normalisation, and the softmax cross-entropies.
#include "compiler/frontend/tensorflow/ops/layout.h"
#include "compiler/tensor/normalization.h"

namespace ingot::tf {

using namespace ir;

namespace {

// The mean of `term` over all axes of x but one.
Value* channel_means(Builder& b, Value* x, int axis, FunctionRef<Expr(const Expr& x, const Exprs& channel)> term) {
  const Shape others = b.resolve(remove_axis(x->shape(), axis));
  Value* sums = b.compute({x->size(axis)}, [&](const Exprs& c) {
    const Exprs k = inner_indices(others);
    return reduce(Reducer::Sum, k, term(widen(load(x, insert_axis(k, axis, c[0]))), c));
  });
  return map_elements(b, sums, [&](const Expr& sum) { return sum / cast(sum.dtype(), product(others)); });
}

// The weight of this batch's statistics in the new moving averages.
Values normalize_by_batch(OpContext& ctx, Value* x, int axis, const BatchNorm& running, double weight) {
  Builder& b = ctx.builder();
  require_channels(ctx, running.scale, x->size(axis));
  require_channels(ctx, running.offset, x->size(axis));
  BatchNorm own = running;
  own.mean = channel_means(b, x, axis, [](const Expr& element, const Exprs&) { return element; });
  own.variance = channel_means(b, x, axis, [&](const Expr& element, const Exprs& c) {
    const Expr deviation = element - load(own.mean, c);
    return deviation * deviation;
  });
  Value* factors = scale_factors(b, own);
  Value* y = b.compute(x->shape(), [&](const Exprs& i) {
    const Exprs c = {i[axis]};
    return (widen(load(x, i)) - load(own.mean, c)) * load(factors, c) + load(own.offset, c);
  });

  const Expr count = cast(y->dtype(), product(remove_axis(x->shape(), axis)));
  Value* unbiased = map_elements(b, own.variance, [&](const Expr& v) { return v * (count / maximum(count - 1, 1)); });
  const auto blend = [&](Value* old, Value* fresh) {
    if (weight == 1) return fresh;
    require_channels(ctx, old, x->size(axis));
    return b.compute(old->shape(),
                     [&](const Exprs& c) { return load(old, c) * (1 - weight) + load(fresh, c) * weight; });
  };
  return {y, blend(running.mean, own.mean), blend(running.variance, unbiased), own.mean, own.variance};
}

void import_fused_batch_norm(OpContext& ctx) {
  Builder& b = ctx.builder();
  Value* x = typed_input(ctx, 0, kFloats);
  if (x->rank() != 5) ctx.input_of_rank(0, 4);
  const int axis = Layout(ctx, x->rank()).channel_axis();
  const Values given = typed_inputs(ctx, 1, 4, type_set(widened(x->dtype())));
  const BatchNorm norm{given[0], given[1], given[2], given[3], ctx.node().get<double>("epsilon", 0.0001)};
  const double weight = ctx.node().get<double>("exponential_avg_factor", 1);
  Values outputs = ctx.node().get<bool>("is_training", true) ? normalize_by_batch(ctx, x, axis, norm, weight)
                                                             : Values{normalize_batch(ctx, x, axis, norm), norm.mean,
                                                                      norm.variance, norm.mean, norm.variance};
  outputs[0] = cast_tensor(b, x->dtype(), outputs[0]);
  if (ctx.node().op == "FusedBatchNormV3") outputs.push_back(b.scalar(zero(norm.scale->dtype())));
  ctx.set_outputs(outputs);
}

void import_global_normalization(OpContext& ctx) {
  Builder& b = ctx.builder();
  const Values given = typed_inputs(ctx, 0, 5, kFloats);
  Value* scale = given[4];
  if (!ctx.node().get<bool>("scale_after_normalization")) scale = b.fill(given[1]->shape(), one(scale->dtype()));
  const BatchNorm norm{scale, given[3], given[1], given[2], ctx.node().get<double>("variance_epsilon")};
  ctx.set_output(0, normalize_batch(ctx, ctx.input_of_rank(0, 4), 3, norm));
}

void import_lrn(OpContext& ctx) {
  Builder& b = ctx.builder();
  const Node& node = ctx.node();
  ctx.input_of_rank(0, 4);
  Value* x = typed_input(ctx, 0, kFloats);
  const Expr radius = minimum(require_size(ctx, node.get<int64_t>("depth_radius", 5), "'depth_radius'"), x->size(3));
  const LocalResponse norm{radius, radius, node.get<double>("bias", 1), node.get<double>("alpha", 1),
                           node.get<double>("beta", 0.5)};
  ctx.set_output(0, normalize_local_response(b, x, norm));
}

void import_cross_entropy(OpContext& ctx) {
  Builder& b = ctx.builder();
  const Values given = typed_inputs(ctx, 0, 2, kFloats);
  const Shape shape = broadcast_shapes(ctx, given[0]->shape(), given[1]->shape());
  if (shape.size() != 2) ctx.fail("the logits and labels must be matrices");
  const DType dtype = given[0]->dtype();
  Value* logits = cast_tensor(b, widened(dtype), broadcast_to(b, given[0], shape));
  Value* labels = cast_tensor(b, widened(dtype), broadcast_to(b, given[1], shape));
  Value* logs = log_softmax(b, logits);
  Value* terms = b.compute(shape, [&](const Exprs& i) { return load(labels, i) * -load(logs, i); });
  ctx.set_output(0, cast_tensor(b, dtype, reduce_axis(b, Reducer::Sum, terms, 1)));
  Value* odds = softmax(b, logits);
  ctx.set_output(1, b.compute(shape, [&](const Exprs& i) { return cast(dtype, load(odds, i) - load(labels, i)); }));
}

void import_sparse_cross_entropy(OpContext& ctx) {
  Builder& b = ctx.builder();
  ctx.input_of_rank(0, 2);
  Value* logits = typed_input(ctx, 0, kFloats);
  Value* labels = ctx.input_of_rank(1, 1);
  const Expr batch = ctx.require_equal(logits->size(0), labels->size(0), "the batch sizes of logits and labels");
  ctx.require(greater(logits->size(1), 0), "there must be at least one class");
  require_indices(ctx, labels, logits->size(1));
  Value* logs = log_softmax(b, logits);
  ctx.set_output(0, b.compute({batch}, [&](const Exprs& i) { return -load(logs, {i[0], load(labels, i)}); }));
  Value* odds = softmax(b, logits);
  ctx.set_output(1, b.compute(logits->shape(), [&](const Exprs& i) {
    return load(odds, i) - cast(logits->dtype(), equal(to_size(load(labels, {i[0]})), i[1]));
  }));
}

}  // namespace

void add_normalization_ops(OpTable& table) {
  table.begin_family("Normalisation and losses");
  OpNotes notes{.outputs = {"y", "batch_mean", "batch_variance", "reserve_space_1", "reserve_space_2"}};
  table.add({"FusedBatchNorm", "FusedBatchNormV2"}, import_fused_batch_norm, notes);
  notes.outputs.emplace_back("reserve_space_3");
  table.add({"FusedBatchNormV3"}, import_fused_batch_norm, notes);
  table.add({"BatchNormWithGlobalNormalization"}, import_global_normalization);
  table.add({"LRN"}, import_lrn);
  table.add({"SoftmaxCrossEntropyWithLogits"}, import_cross_entropy, {.outputs = {"loss", "backprop"}});
  table.add({"SparseSoftmaxCrossEntropyWithLogits"}, import_sparse_cross_entropy, {.outputs = {"loss", "backprop"}});
}

}  // namespace ingot::tf

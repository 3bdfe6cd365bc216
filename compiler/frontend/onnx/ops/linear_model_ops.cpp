// ai.onnx.ml's linear models and support vector machines.

#include "compiler/frontend/onnx/ops/common.h"
#include "compiler/frontend/onnx/ops/scores.h"
#include "compiler/tensor/product.h"
#include "compiler/tensor/recurrent.h"
#include "compiler/tensor/text.h"

namespace ingot::onnx {

using namespace ir;

namespace {

Value* floats(OpContext& ctx, std::string_view name) { return list_attribute(ctx, {name}, type_set(DType::F32)); }

Value* add_row(OpContext& ctx, Value* scores, Value* offsets) {
  const auto offset = broadcast_reader(ctx, offsets, scores->shape());
  return ctx.builder().compute(scores->shape(), [&](const Exprs& i) { return load(scores, i) + offset(i); });
}

// [rows, count], from 'coefficients' and 'intercepts'.
Value* linear_scores(OpContext& ctx, const Expr& count) {
  Value* scores = matmul(ctx, feature_rows(ctx, 0, DType::F32), reshape(ctx, floats(ctx, "coefficients"), {count, -1}),
                         false, true);
  return ctx.has("intercepts") && !floats(ctx, "intercepts")->size(0).is_zero()
             ? add_row(ctx, scores, floats(ctx, "intercepts"))
             : scores;
}

void import_linear_regressor(OpContext& ctx) {
  ctx.set_output(
      0, transform_scores(ctx.builder(), linear_scores(ctx, ctx.get<int64_t>("targets", 1)), read_post_transform(ctx)));
}

void import_linear_classifier(OpContext& ctx) {
  Builder& b = ctx.builder();
  ctx.ignore({"multi_class"});
  Value* labels = class_labels(ctx);
  Value* scores = linear_scores(ctx, ctx.has("intercepts") ? floats(ctx, "intercepts")->size(0) : labels->size(0));
  if (scores->size(1).is_one() && labels->size(0) == Expr(2)) scores = add_first_class(b, scores, 0);
  ctx.require_equal(scores->size(1), labels->size(0), "the numbers of scores and classes");
  ctx.set_outputs({best_labels(b, labels, scores), transform_scores(b, scores, read_post_transform(ctx))});
}

// [rows, count]: the kernel between each row and each of the vectors in an attribute.
Value* kernel_values(OpContext& ctx, std::string_view attribute, const Expr& count, bool is_linear) {
  Builder& b = ctx.builder();
  const std::string_view kernel = ctx.choice("kernel_type", {"LINEAR", "POLY", "RBF", "SIGMOID"});
  auto parameters = ctx.get<std::vector<double>>("kernel_params", {});
  parameters.resize(3);
  const double gamma = parameters[0], offset = parameters[1], degree = parameters[2];
  Value* x = feature_rows(ctx, 0, DType::F32);
  Value* vectors = reshape(ctx, floats(ctx, attribute), {count, -1});
  Value* products = matmul(ctx, x, vectors, false, true);
  if (is_linear || kernel == "LINEAR") return products;
  if (kernel != "RBF") {
    return map_elements(b, products, [&](const Expr& dot) {
      return kernel == "POLY" ? real_power(dot * gamma + offset, real(DType::F32, degree))
                              : unary(ExprKind::Tanh, dot * gamma + offset);
    });
  }
  Value* distances = b.compute(products->shape(), [&](const Exprs& i) {
    const Exprs k = inner_indices({vectors->size(1)});
    const Expr difference = load(x, {i[0], k[0]}) - load(vectors, {i[1], k[0]});
    return reduce(Reducer::Sum, k, difference * difference);
  });
  return map_elements(b, distances, [&](const Expr& distance) { return unary(ExprKind::Exp, distance * -gamma); });
}

void import_svm_regressor(OpContext& ctx) {
  Builder& b = ctx.builder();
  const auto count = ctx.get<int64_t>("n_supports", 0);
  ctx.ignore({"support_vectors"});
  Value* scores = count == 0 ? kernel_values(ctx, "coefficients", 1, true)
                             : matmul(ctx, kernel_values(ctx, "support_vectors", count, false),
                                      reshape(ctx, floats(ctx, "coefficients"), {count, 1}));
  scores = add_row(ctx, scores, floats(ctx, "rho"));
  if (ctx.flag("one_class"))
    scores = map_elements(
        b, scores, [](const Expr& score) { return select(greater(score, 0), one(DType::F32), -one(DType::F32)); });
  ctx.set_output(0, transform_scores(b, scores, read_post_transform(ctx)));
}

// The number of the pair of classes low < high, in the order (0, 1), (0, 2), ..., (1, 2), ...
Expr pair_number(const Expr& low, const Expr& high, const Expr& classes) {
  return low * classes - low * (low + 1) / 2 + high - low - 1;
}

// [vectors, pairs]: each pair's decision weighs only the support vectors of its two classes.
Value* pair_weights(OpContext& ctx, const Ints& counts, int64_t total) {
  const int64_t classes = std::ssize(counts);
  const Array given = *reshape(ctx, floats(ctx, "coefficients"), {classes - 1, total})->constant;
  Array weights(DType::F32, {total, classes * (classes - 1) / 2});
  for (int64_t own = 0, vector = 0; own < classes; ++own) {
    for (const int64_t end = vector + counts[own]; vector < end; ++vector) {
      for (int64_t row = 0; row < classes - 1; ++row) {
        const int64_t pair =
            *(row < own ? pair_number(row, own, classes) : pair_number(own, row + 1, classes)).as_int();
        weights.set_bits(vector * weights.shape()[1] + pair, given.bits_at(row * total + vector));
      }
    }
  }
  return ctx.builder().constant(weights);
}

// [rows, classes] from [rows, classes, classes] probabilities that one class beats another, by the second method of Wu,
// Lin and Weng (2004). It stops at libsvm's tolerance, row by row, since exporters' results depend on that.
Value* couple_pairs(Builder& b, Value* wins) {
  const Expr rows = wins->size(0), classes = wins->size(1);
  const Shape shape = {rows, classes};
  Value* squares = reduce_axis(b, Reducer::Sum, map_elements(b, wins, [](const Expr& r) { return r * r; }), 1);
  Value* q = b.compute(wins->shape(), [&](const Exprs& i) {
    return select(equal(i[1], i[2]), load(squares, {i[0], i[1]}), -load(wins, i) * load(wins, {i[0], i[2], i[1]}));
  });
  // Q p - p' Q p, which is zero at the solution.
  const auto residuals = [&](Value* p) {
    const Exprs k = inner_indices({classes});
    Value* qp = b.compute(shape, [&](const Exprs& i) {
      return reduce(Reducer::Sum, k, load(q, {i[0], i[1], k[0]}) * load(p, {i[0], k[0]}));
    });
    Value* pqp = b.compute({rows}, [&](const Exprs& i) {
      return reduce(Reducer::Sum, k, load(p, {i[0], k[0]}) * load(qp, {i[0], k[0]}));
    });
    return b.compute(shape, [&](const Exprs& i) { return load(qp, i) - load(pqp, {i[0]}); });
  };
  const auto unsettled = [&](Value* p) {
    Value* errors = reduce_axis(
        b, Reducer::Max, map_elements(b, residuals(p), [](const Expr& r) { return unary(ExprKind::Abs, r); }), 1);
    return map_elements(b, errors,
                        [&](const Expr& error) { return greater_equal(error, 0.005 / cast(DType::F32, classes)); });
  };
  Value* even = b.fill(shape, 1 / cast(DType::F32, classes));
  return b.loop(
      {b.scalar(0), even, unsettled(even)},
      [&](const Values& now) {
        return less(load(now[0]), maximum(classes, 100)) & load(reduce_axis(b, Reducer::Max, now[2], 0));
      },
      [&](const Values& now) {
        Value* swept =
            run_steps(b, classes, classes, {now[1]}, {}, [&](const Expr& t, const Values& p) {
              Value* errors = residuals(p[0]);
              return StepResults{
                  {b.compute(shape,
                             [&](const Exprs& i) {
                               const Expr change =
                                   select(load(now[2], {i[0]}), -load(errors, {i[0], t}) / load(q, {i[0], t, t}),
                                          zero(DType::F32));
                               return (load(p[0], i) + select(equal(i[1], t), change, zero(DType::F32))) / (change + 1);
                             })},
                  {}};
            }).state[0];
        return Values{b.scalar(load(now[0]) + 1), swept, unsettled(swept)};
      })[1];
}

// One decision for each pair of classes. The label has the most votes.
void import_svm_classifier(OpContext& ctx) {
  Builder& b = ctx.builder();
  Value* labels = class_labels(ctx);
  const Expr classes = labels->size(0);
  const PostTransform transform = read_post_transform(ctx);
  const Ints counts = ctx.get<Ints>("vectors_per_class", {});
  int64_t total = 0;
  for (const int64_t count : counts) total += *require_size(ctx, count, "a number of vectors").as_int();
  if (total == 0) {
    Value* scores = add_row(ctx, kernel_values(ctx, "coefficients", classes, true), floats(ctx, "rho"));
    return ctx.set_outputs({best_labels(b, labels, scores), transform_scores(b, scores, transform)});
  }
  ctx.require(equal(classes, counts.size()) & greater(classes, 1),
              "there must be two classes or more, each with a number of vectors");
  Value* decisions =
      add_row(ctx, matmul(ctx, kernel_values(ctx, "support_vectors", total, false), pair_weights(ctx, counts, total)),
              floats(ctx, "rho"));
  // [rows, classes, classes], from what each pair says for its first class. Its second gets the rest of 1.
  const auto both_ways = [&](Value* pairs) {
    return b.compute({pairs->size(0), classes, classes}, [&](const Exprs& i) {
      const Expr first = load(pairs, {i[0], pair_number(minimum(i[1], i[2]), maximum(i[1], i[2]), classes)});
      return when(equal(i[1], i[2]), zero(DType::F32), select(less(i[1], i[2]), first, 1 - first));
    });
  };
  Value* votes = both_ways(
      map_elements(b, decisions, [](const Expr& decision) { return cast(DType::F32, greater(decision, 0)); }));
  ctx.set_output(0, best_labels(b, labels, reduce_axis(b, Reducer::Sum, votes, 2)));

  Value* scores = decisions;
  ctx.ignore({"prob_b"});
  if (!ctx.get<std::vector<double>>("prob_a", {}).empty()) {
    const auto slope = broadcast_reader(ctx, floats(ctx, "prob_a"), decisions->shape()),
               offset = broadcast_reader(ctx, floats(ctx, "prob_b"), decisions->shape());
    scores = couple_pairs(b, both_ways(b.compute(decisions->shape(), [&](const Exprs& i) {
                            return clamp(unary(ExprKind::Sigmoid, -(load(decisions, i) * slope(i) + offset(i))), 1e-7,
                                         1 - 1e-7);
                          })));
  } else if (classes == Expr(2)) {
    scores = add_first_class(b, decisions, 0);
  }
  ctx.set_output(1, transform_scores(b, scores, transform));
}

}  // namespace

void add_linear_model_ops(OpTable& table) {
  table.begin_family("Classical machine learning");
  table.add({"ai.onnx.ml.LinearRegressor"}, import_linear_regressor);
  table.add({"ai.onnx.ml.LinearClassifier"}, import_linear_classifier);
  table.add({"ai.onnx.ml.SVMRegressor"}, import_svm_regressor);
  table.add({"ai.onnx.ml.SVMClassifier"}, import_svm_classifier);
}

}  // namespace ingot::onnx

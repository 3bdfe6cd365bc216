// Attributes as constants, and the functions that turn scores into probabilities.
#include "compiler/frontend/onnx/ops/scores.h"

#include <algorithm>
#include <numbers>
#include <numeric>

#include "compiler/frontend/onnx/ops/common.h"

namespace ingot::onnx {

using namespace ir;

namespace {

// The inverse of the normal distribution, by Winitzki's approximation of the inverse error function, as in ONNX
// Runtime.
Expr probit(const Expr& p) {
  constexpr double kShape = 0.147;
  const Expr x = p * 2 - 1, log = unary(ExprKind::Log, (1 - x) * (1 + x));
  const Expr v = log * 0.5 + 2 / (std::numbers::pi * kShape);
  return real_sign(x) * unary(ExprKind::Sqrt, unary(ExprKind::Sqrt, v * v - log / kShape) - v) * std::numbers::sqrt2;
}

}  // namespace

Value* list_attribute(OpContext& ctx, std::initializer_list<std::string_view> names, TypeSet allowed) {
  ctx.ignore(names);
  std::optional<Array> list;
  for (const std::string_view name : names) {
    // Exporters write the other names too, with empty lists.
    if (ctx.has(name) && (!list || list->size() == 0)) list = ctx.attribute_as_array(name);
  }
  if (!list || !(type_set(list->dtype()) & allowed))
    ctx.fail(fmt::format("attribute '{}' is missing or has the wrong type", *names.begin()));
  return ctx.builder().constant(list->reshaped({list->size()}));
}

Ints first_numbers(int64_t count) {
  Ints numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

Value* feature_rows(OpContext& ctx, int index, DType dtype) {
  Builder& b = ctx.builder();
  Value* x = cast_tensor(b, dtype, typed_input(ctx, index, kReals));
  require_min_rank(ctx, x, 1);
  return b.reshape(x, x->rank() == 1 ? Shape{1, x->size(0)} : Shape{x->size(0), product(axes_from(x->shape(), 1))});
}

PostTransform read_post_transform(OpContext& ctx) {
  const std::initializer_list<std::string_view> names = {"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"};
  return static_cast<PostTransform>(std::ranges::find(names, ctx.choice("post_transform", names)) - names.begin());
}

Value* transform_scores(Builder& b, Value* scores, PostTransform transform) {
  switch (transform) {
    case PostTransform::None: return scores;
    case PostTransform::Softmax: return softmax(b, scores);
    case PostTransform::Logistic:
      return map_elements(b, scores, [](const Expr& x) { return unary(ExprKind::Sigmoid, x); });
    case PostTransform::Probit: return map_elements(b, scores, probit);
    case PostTransform::SoftmaxZero: break;
  }
  // A score of zero stays zero.
  return softmax(b, map_elements(b, scores, [](const Expr& x) {
                   return select(greater(unary(ExprKind::Abs, x), 1e-7), x, reducer_identity(Reducer::Max, x.dtype()));
                 }));
}

Value* class_labels(OpContext& ctx) {
  Value* labels =
      list_attribute(ctx, {"classlabels_strings", "classlabels_int64s", "classlabels_ints"}, kStrings | kIntegers);
  ctx.require(greater(labels->size(0), 0), "there are no classes");
  return labels;
}

Value* best_labels(Builder& b, Value* labels, Value* scores) {
  return map_elements(b, position_of_extreme(b, Reducer::Max, scores, 1),
                      [&](const Expr& best) { return load(labels, {best}); });
}

Value* add_first_class(Builder& b, Value* scores, double total) {
  return b.concat({map_elements(b, scores, [&](const Expr& score) { return total - score; }), scores}, 1);
}

}  // namespace ingot::onnx

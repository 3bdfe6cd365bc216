// Random numbers. Each node has its own generator, which draws one key a call for a Philox stream.
#include <numbers>

#include "compiler/frontend/onnx/ops/common.h"
#include "compiler/tensor/rows.h"

namespace ingot::onnx {

using namespace ir;

namespace {

// Numbers in (0, 1), of this shape.
Value* draw_fractions(OpContext& ctx, const Shape& shape) {
  Builder& b = ctx.builder();
  const Expr count = require_size(ctx, product(shape), "the number of samples");
  Value* key = b.call("random_key", {}, {{DType::U64, {1}}}, Effect::Draws, ctx.random_state())[0];
  Value* words =
      b.call("philox_words", {key, b.constant(Array(DType::U64, {2}))}, {{DType::U32, {count}}}, Effect::None)[0];
  return b.reshape(
      map_elements(b, words,
                   [](const Expr& word) { return (cast(DType::F32, cast(DType::I32, word >> 9)) + 0.5) * 0x1p-23; }),
      shape);
}

Value* draw_uniform(OpContext& ctx, const Shape& shape) {
  const double low = ctx.get<double>("low", 0), high = ctx.get<double>("high", 1);
  return map_elements(ctx.builder(), draw_fractions(ctx, shape), [&](const Expr& u) { return u * (high - low) + low; });
}

// By the Box-Muller transform.
Value* draw_normal(OpContext& ctx, const Shape& shape) {
  const double mean = ctx.get<double>("mean", 0), scale = ctx.get<double>("scale", 1);
  Value* pairs = draw_fractions(ctx, insert_axis(shape, 0, 2));
  return ctx.builder().compute(shape, [&](const Exprs& i) {
    const Expr length = unary(ExprKind::Sqrt, unary(ExprKind::Log, load(pairs, insert_axis(i, 0, 0))) * -2);
    return length * unary(ExprKind::Cos, load(pairs, insert_axis(i, 0, 1)) * (2 * std::numbers::pi)) * scale + mean;
  });
}

void set_samples(OpContext& ctx, Value* samples, DType fallback, TypeSet allowed) {
  const DType dtype = ctx.dtype("dtype", fallback);
  if (!(type_set(dtype) & allowed)) ctx.fail(fmt::format("the result cannot have type {}", to_string(dtype)));
  ctx.set_output(0, cast_tensor(ctx.builder(), dtype, samples));
}

// The shape is an attribute or, for the ops named ...Like, that of the input.
ImportOp random_op(Value* (*draw)(OpContext&, const Shape&), bool is_like) {
  return [=](OpContext& ctx) {
    Shape shape = is_like ? ctx.input_shape(0) : require_short(ctx, to_shape(ctx.get<Ints>("shape")));
    for (Expr& size : shape) size = require_size(ctx, size, "a size");
    set_samples(ctx, draw(ctx, shape), is_like ? ctx.input(0)->dtype() : DType::F32, kFloats);
  };
}

void import_bernoulli(OpContext& ctx) {
  Value* odds = typed_input(ctx, 0, kFloats);
  Value* hits = map_broadcast(ctx, {draw_fractions(ctx, odds->shape()), odds},
                              [](const Exprs& x) { return less(x[0], cast(DType::F32, x[1])); });
  set_samples(ctx, hits, odds->dtype(), kReals | kBools);
}

void import_multinomial(OpContext& ctx) {
  Builder& b = ctx.builder();
  ctx.input_of_rank(0, 2);
  Value* logits = cast_tensor(b, DType::F32, typed_input(ctx, 0, kFloats));
  const Expr classes = logits->size(1);
  ctx.require(greater(classes, 0), "there must be at least one class");
  Value* totals = scan(b, softmax(b, logits), 1, zero(DType::F32), merges::add);
  Value* fractions =
      draw_fractions(ctx, {logits->size(0), require_size(ctx, ctx.get<int64_t>("sample_size", 1), "'sample_size'")});
  Value* targets = b.compute(fractions->shape(),
                             [&](const Exprs& i) { return load(fractions, i) * load(totals, {i[0], classes - 1}); });
  Value* chosen = map_elements(b, search_sorted(b, totals, targets, Side::BeforeEquals),
                               [&](const Expr& n) { return minimum(to_size(n), classes - 1); });
  set_samples(ctx, chosen, DType::I32, kIntegers);
}

}  // namespace

void add_random_ops(OpTable& table) {
  table.begin_family("Random numbers");
  const OpNotes notes{"The distribution is ONNX's, but the numbers are Ingot's own, with 23 random bits each."};
  table.add({"RandomUniform"}, random_op(draw_uniform, false), notes);
  table.add({"RandomUniformLike"}, random_op(draw_uniform, true), notes);
  table.add({"RandomNormal"}, random_op(draw_normal, false), notes);
  table.add({"RandomNormalLike"}, random_op(draw_normal, true), notes);
  table.add({"Bernoulli"}, import_bernoulli, notes);
  table.add({"Multinomial"}, import_multinomial, notes);
}

}  // namespace ingot::onnx

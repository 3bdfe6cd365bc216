// Attention with a cache and grouped queries, and rotary position embeddings.
#include <cmath>

#include "compiler/frontend/onnx/ops/common.h"
#include "compiler/tensor/product.h"

namespace ingot::onnx {

using namespace ir;

namespace {

// [batch, steps, heads * size] as [batch, heads, steps, size]. An input of rank 4 is so already.
Value* split_heads(OpContext& ctx, int index, std::string_view heads_attribute) {
  Builder& b = ctx.builder();
  Value* x = ctx.input(index);
  ctx.ignore({heads_attribute});
  if (x->rank() == 4) return x;
  ctx.input_of_rank(index, 3);
  const Expr heads = require_size(ctx, ctx.get<int64_t>(heads_attribute), "the number of heads"),
             width = b.resolve(x->size(2));
  ctx.require(greater(heads, 0) & equal(width % heads, 0), "a size of {} does not divide into {} heads",
              {width, heads});
  return transpose(b, b.reshape(x, {x->size(0), x->size(1), heads, width / heads}), {0, 2, 1, 3});
}

// The reverse, if input 0 has rank 3.
Value* join_heads(OpContext& ctx, Value* x) {
  if (ctx.input(0)->rank() == 4) return x;
  return ctx.builder().reshape(transpose(ctx.builder(), x, {0, 2, 1, 3}),
                               {x->size(0), x->size(2), x->size(1) * x->size(3)});
}

// x @ y, or x @ y^T, for each head of x. Consecutive heads of x share one of y.
Value* multiply_heads(OpContext& ctx, Value* x, Value* y, bool transpose_y) {
  Builder& b = ctx.builder();
  ctx.require_equal(x->size(0), y->size(0), "the batch sizes");
  const Expr heads = b.resolve(x->size(1)), shared = b.resolve(y->size(1));
  if (heads == shared) return matmul(ctx, x, y, false, transpose_y);
  ctx.require(greater(shared, 0) & equal(heads % shared, 0), "{} query heads do not divide among {} key heads",
              {heads, shared});
  Value* grouped = b.reshape(x, {x->size(0), shared, heads / shared, x->size(2), x->size(3)});
  Value* sums = matmul(ctx, grouped, b.reshape(y, insert_axis(y->shape(), 2, 1)), false, transpose_y);
  return b.reshape(sums, with_axis(x->shape(), 3, sums->size(-1)));
}

// Adds the mask (input 3), and hides the future and the keys past each row's length (input 6).
Value* mask_scores(OpContext& ctx, Value* scores, const Expr& past_length) {
  Builder& b = ctx.builder();
  const Shape shape = b.resolve(scores->shape());
  const Expr hidden = real(scores->dtype(), -HUGE_VAL);
  std::function<Expr(const Exprs&)> mask;
  Expr covered;
  if (ctx.has_input(3)) {
    Value* given = typed_input(ctx, 3, kBools | kReals);
    require_min_rank(ctx, given, 1);
    // A mask that is too short hides the keys after it.
    covered = b.resolve(given->size(-1));
    ctx.require(less_equal(covered, shape[3]), "the mask covers {} keys, and there are {}", {covered, shape[3]});
    mask = broadcast_reader(ctx, given, with_axis(shape, 3, covered));
  }
  Value* lengths = ctx.has_input(6) ? typed_input(ctx, 6, kIntegers) : nullptr;
  if (lengths) require_same_shape(ctx, lengths->shape(), {shape[0]}, "the lengths and the batch");
  const bool is_causal = ctx.flag("is_causal");
  return b.compute(shape, [&](const Exprs& i) {
    Expr score = load(scores, i);
    if (mask) {
      const Expr element = mask(i);
      const Expr masked =
          element.dtype() == DType::Bool ? select(element, score, hidden) : score + cast(score.dtype(), element);
      score = covered == shape[3] ? masked : when(less(i[3], covered), masked, hidden);
    }
    if (is_causal) score = select(less_equal(i[3], i[2] + past_length), score, hidden);
    return lengths ? select(less(i[3], to_size(load(lengths, {i[0]}))), score, hidden) : score;
  });
}

void import_attention(OpContext& ctx) {
  Builder& b = ctx.builder();
  const DType dtype = typed_inputs(ctx, 0, 3, kFloats)[0]->dtype();
  const auto wide = [&](Value* tensor) { return cast_tensor(b, widened(dtype), tensor); };
  Value* queries = split_heads(ctx, 0, "q_num_heads");
  Values cache = {split_heads(ctx, 1, "kv_num_heads"), split_heads(ctx, 2, "kv_num_heads")};
  for (const int n : {0, 1}) {
    if (ctx.has_input(4)) cache[n] = concatenate(ctx, {typed_input(ctx, 4 + n, type_set(dtype), 4), cache[n]}, 2);
    ctx.set_output(1 + n, cache[n]);
  }
  const Expr scale = ctx.has("scale") ? real(widened(dtype), ctx.get<double>("scale"))
                                      : 1 / unary(ExprKind::Sqrt, cast(widened(dtype), queries->size(3)));
  const double cap = ctx.get<double>("softcap", 0);
  ctx.ignore({"softmax_precision"});

  // The stages that output 3 can show.
  Values stages = {map_elements(b, multiply_heads(ctx, wide(queries), wide(cache[0]), true),
                                [&](const Expr& x) { return x * scale; })};
  stages.push_back(mask_scores(ctx, stages[0], ctx.has_input(4) ? ctx.input(4)->size(2) : Expr(0)));
  stages.push_back(
      map_elements(b, stages[1], [&](const Expr& x) { return cap > 0 ? unary(ExprKind::Tanh, x / cap) * cap : x; }));
  // A query that may see no key, as in left padding, weighs all alike. It would otherwise spread NaN through the cache.
  const Expr lowest = from_bits(widened(dtype), lowest_bits(widened(dtype)));
  stages.push_back(softmax(b, map_elements(b, stages[2], [&](const Expr& x) { return maximum(x, lowest); })));
  ctx.set_output(0, join_heads(ctx, cast_tensor(b, dtype, multiply_heads(ctx, stages[3], wide(cache[1]), false))));
  ctx.set_output(3, cast_tensor(b, dtype, stages[ctx.axis("qk_matmul_output_mode", 0, 4)]));
}

// Turns pairs of a head's first elements by an angle that depends on the position.
void import_rotary_embedding(OpContext& ctx) {
  Builder& b = ctx.builder();
  Values tables = typed_inputs(ctx, 0, 3, kFloats);
  Value* x = split_heads(ctx, 0, "num_heads");
  const auto listed = ctx.get<int64_t>("rotary_embedding_dim", 0);
  const Expr size = b.resolve(x->size(3)), turned = listed == 0 ? size : Expr(listed), half = turned / 2;
  ctx.require(in_range(turned, size + 1) & equal(turned % 2, 0), "cannot rotate {} of {} elements", {turned, size});
  std::vector<std::function<Expr(const Exprs&)>> angles;
  for (const int index : {1, 2}) {
    Value* table = ctx.has_input(3) ? gather(ctx, ctx.input_of_rank(index, 2), ctx.input(3), 0) : tables[index];
    require_min_rank(ctx, table, 1);
    ctx.require_equal(table->size(-1), half, "the cache's last size and half the rotated size");
    angles.push_back(broadcast_reader(ctx, table, {x->size(0), x->size(2), half}));
  }
  // The two elements of a pair are neighbours, or half the rotated size apart.
  const bool interleaves = ctx.flag("interleaved");
  const Shape outer = remove_axis(x->shape(), 3);
  Values halves;
  for (const int side : {0, 1}) {
    halves.push_back(b.compute(join_axes({outer, {half}}), [&](const Exprs& i) {
      const auto element = [&](int which) {
        return load(x, with_axis(i, 3, interleaves ? i[3] * 2 + which : i[3] + half * which));
      };
      const Expr cosine = angles[0]({i[0], i[2], i[3]}), sine = angles[1]({i[0], i[2], i[3]});
      return side == 0 ? cosine * element(0) - sine * element(1) : sine * element(0) + cosine * element(1);
    }));
  }
  if (interleaves) halves = {b.reshape(stack(ctx, halves, 4), join_axes({outer, {turned}}))};
  halves.push_back(slice_axis(b, x, 3, turned, size - turned));
  ctx.set_output(0, join_heads(ctx, b.concat(halves, 3)));
}

}  // namespace

void add_attention_ops(OpTable& table) {
  table.begin_family("Attention");
  table.add({"Attention"}, import_attention);
  table.add({"RotaryEmbedding"}, import_rotary_embedding);
}

}  // namespace ingot::onnx

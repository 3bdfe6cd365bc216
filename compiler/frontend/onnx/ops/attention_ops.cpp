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

// Which keys a query may see, by the mask (input 3), each row's length (input 6), causality and the window.
class Mask {
 public:
  // `shape` is that of the scores: [batch, heads, queries, keys].
  Mask(OpContext& ctx, const Shape& shape)
      : shape_(ctx.builder().resolve(shape)),
        past_(ctx.has_input(4) ? ctx.input(4)->size(2) : Expr(0)),
        behind_(window_size(ctx, "left_window_size")),
        ahead_(window_size(ctx, "right_window_size")) {
    if (ctx.flag("is_causal")) ahead_ = 0;
    if (ctx.has_input(3)) {
      Value* given = typed_input(ctx, 3, kBools | kReals);
      require_min_rank(ctx, given, 1);
      covered_ = ctx.builder().resolve(given->size(-1));
      ctx.require(less_equal(covered_, shape_[3]), "the mask covers {} keys, and there are {}", {covered_, shape_[3]});
      given_ = broadcast_reader(ctx, given, with_axis(shape_, 3, covered_));
      differs_by_head_ = given->rank() >= 3 && !equal(given->size(-3), 1).is_true();
    }
    if (ctx.has_input(6)) {
      if (ctx.has_input(4)) ctx.fail("it cannot have both a past and the keys' lengths");
      lengths_ = typed_input(ctx, 6, kIntegers);
      require_same_shape(ctx, lengths_->shape(), {shape_[0]}, "the lengths and the batch");
    }
  }

  // The score at `i` with the mask added, or minus infinity if its key is hidden.
  Expr apply(Expr score, const Exprs& i) const {
    const Expr hidden = real(score.dtype(), -HUGE_VAL), &key = i[3];
    if (given_) {
      const Expr element = given_(i);
      const Expr masked =
          element.dtype() == DType::Bool ? select(element, score, hidden) : score + cast(score.dtype(), element);
      // A mask that is too short hides the keys after it.
      score = covered_ == shape_[3] ? masked : when(less(key, covered_), masked, hidden);
    }
    // The queries follow the past, or end where the row's keys do.
    const Expr length = lengths_ ? to_size(load(lengths_, {i[0]})) : Expr();
    const Expr query = i[2] + (lengths_ ? length - shape_[2] : past_);
    if (ahead_) score = select(less_equal(key, query + *ahead_), score, hidden);
    if (behind_) score = select(less_equal(query - *behind_, key), score, hidden);
    return lengths_ ? select(less(key, length), score, hidden) : score;
  }

  // Puts zeros in the rows of the queries that may see no key, as in left padding.
  Value* clear_blind_queries(Builder& b, Value* x) const {
    if (!given_ && !lengths_ && !behind_) return x;
    const Shape masks = differs_by_head_ ? shape_ : with_axis(shape_, 1, minimum(shape_[1], 1));
    Value* added = b.compute(masks, [&](const Exprs& i) { return apply(zero(x->dtype()), i); });
    Value* greatest = reduce_axis(b, Reducer::Max, added, 3);
    return b.compute(x->shape(), [&](const Exprs& i) {
      const Expr is_blind = equal(load(greatest, {i[0], differs_by_head_ ? i[1] : Expr(0), i[2]}), -HUGE_VAL);
      return select(is_blind, zero(x->dtype()), load(x, i));
    });
  }

 private:
  static std::optional<int64_t> window_size(OpContext& ctx, std::string_view name) {
    const auto size = ctx.get<int64_t>(name, -1);
    if (size < -1) ctx.fail(fmt::format("'{}' must be -1 or more", name));
    return size == -1 ? std::nullopt : std::optional(std::min(size, kMaxSize));
  }

  Shape shape_;
  Expr past_, covered_;
  std::optional<int64_t> behind_, ahead_;
  std::function<Expr(const Exprs&)> given_;
  bool differs_by_head_ = false;
  Value* lengths_ = nullptr;
};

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

  Value* scaled = map_elements(b, multiply_heads(ctx, wide(queries), wide(cache[0]), true),
                               [&](const Expr& x) { return x * scale; });
  Value* capped =
      map_elements(b, scaled, [&](const Expr& x) { return cap > 0 ? unary(ExprKind::Tanh, x / cap) * cap : x; });
  const Mask mask(ctx, capped->shape());
  Value* masked = b.compute(capped->shape(), [&](const Exprs& i) { return mask.apply(load(capped, i), i); });
  Value* weights = softmax(b, masked);
  Value* y = mask.clear_blind_queries(b, multiply_heads(ctx, weights, wide(cache[1]), false));
  ctx.set_output(0, join_heads(ctx, cast_tensor(b, dtype, y)));
  const Values stages = {scaled, capped, masked, mask.clear_blind_queries(b, weights)};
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

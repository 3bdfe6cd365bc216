// XLA reads the same Philox stream as TensorFlow's kernels, but seeds it and turns its bits into floats in other ways.
#include <cmath>
#include <limits>
#include <numbers>

#include "compiler/frontend/tensorflow/ops/common.h"
#include "compiler/frontend/tensorflow/translate/node_context.h"
#include "compiler/frontend/tensorflow/xla_variants.h"

namespace ingot::tf {

using namespace ir;

namespace {

// Only the low 32 bits of each seed count, and their sign is not extended.
Value* narrow_seed(OpContext& ctx, int index) {
  Builder& b = ctx.builder();
  return cast_tensor(b, DType::I64, cast_tensor(b, DType::U32, typed_input(ctx, index, kIntegers)));
}

// The random bits of one op, from either a seed or a key, a counter and an algorithm.
class Draws {
 public:
  Draws(OpContext& ctx, int first_input, DType dtype) : ctx_(ctx), first_input_(first_input), dtype_(dtype) {}

  // In [0, 1), as f32 or f64. float16 takes a word's low bits, and the other types its high bits.
  Value* uniform(const Shape& shape) const {
    const bool is_wide = dtype_ == DType::F64;
    const int precision = is_wide ? 52 : dtype_ == DType::F16 ? 10 : 23;
    return map_elements(ctx_.builder(), bits(shape, is_wide ? DType::U64 : DType::U32), [&](const Expr& word) {
      const Expr mantissa = dtype_ == DType::F16 ? word & 0x3ff : word >> ((is_wide ? 64 : 32) - precision);
      return cast(widened(dtype_), cast(is_wide ? DType::I64 : DType::I32, mantissa)) * std::ldexp(1.0, -precision);
    });
  }

  // Rounds as XLA does after each step, where it works in float16.
  Expr step(const Expr& x) const { return dtype_ == DType::F16 ? widen(cast(dtype_, x)) : x; }

  // A bfloat16 is a float32 cut short, not rounded.
  Expr result(const Expr& x) const {
    return cast(dtype_, dtype_ == DType::BF16 ? bitcast(DType::F32, bitcast(DType::U32, x) >> 16 << 16) : x);
  }

 private:
  Value* bits(const Shape& shape, DType word) const {
    Value* sizes = ctx_.builder().pack(DType::I64, shape);
    const Attrs attrs = {{"dtype", {to_data_type(word)}}};
    if (!ctx_.node().op.ends_with("V2")) {
      return ctx_.import_as("StatelessRandomUniformFullInt", {sizes, narrow_seed(ctx_, first_input_)}, attrs);
    }
    Values operands = ctx_.inputs(first_input_, 3);
    operands.insert(operands.begin(), sizes);
    return ctx_.import_as("StatelessRandomUniformFullIntV2", operands, attrs);
  }

  OpContext& ctx_;
  int first_input_;
  DType dtype_;
};

using Distribution = Value* (*)(Builder& b, const Draws& draws, const Shape& shape);

Value* uniform(Builder& b, const Draws& draws, const Shape& shape) {
  return map_elements(b, draws.uniform(shape), [&](const Expr& u) { return draws.result(u); });
}

// For each axis, whether it is the one along which samples come in pairs: the first even one, or else the longest.
Exprs flag_paired_axis(const Shape& shape) {
  Expr longest = 0, has_even = boolean(false);
  for (const Expr& size : shape) {
    longest = maximum(longest, size);
    has_even = has_even | equal(size % 2, 0);
  }
  Exprs flags;
  Expr is_taken = boolean(false);
  for (const Expr& size : shape) {
    flags.push_back(~is_taken & (equal(size % 2, 0) | (~has_even & equal(size, longest))));
    is_taken = is_taken | flags.back();
  }
  return flags;
}

// Box-Muller: each pair of samples is the two sides of one random vector.
Value* normal(Builder& b, const Draws& draws, const Shape& given) {
  const Shape shape = given.empty() ? Shape{1} : given;
  Exprs is_paired = flag_paired_axis(shape);
  Shape padded = shape;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    is_paired[axis] = b.uniform(is_paired[axis]);
    padded[axis] = b.uniform(shape[axis] + select(is_paired[axis], shape[axis] % 2, Expr(0)));
  }
  Value* numbers = draws.uniform(padded);
  return b.reshape(
      b.compute(shape,
                [&](const Exprs& i) {
                  Exprs first = i, second = i;
                  Expr is_first = boolean(false);
                  for (size_t axis = 0; axis < i.size(); ++axis) {
                    first[axis] = select(is_paired[axis], i[axis] / 2 * 2, i[axis]);
                    second[axis] = select(is_paired[axis], i[axis] / 2 * 2 + 1, i[axis]);
                    is_first = is_first | (is_paired[axis] & equal(i[axis] % 2, 0));
                  }
                  const Expr u = load(numbers, first), two_pi = draws.step(zero(u.dtype()) + 2 * std::numbers::pi);
                  const Expr logarithm = draws.step(unary(ExprKind::Log, draws.step(maximum(u, 1e-7))));
                  const Expr angle = draws.step(load(numbers, second) * two_pi);
                  const Expr side =
                      draws.step(select(is_first, unary(ExprKind::Sin, angle), unary(ExprKind::Cos, angle)));
                  return draws.result(side * draws.step(unary(ExprKind::Sqrt, logarithm * -2)));
                }),
      given);
}

// The inverse of the distribution function between -2 and 2, by Newton's method on erf.
Value* truncated_normal(Builder& b, const Draws& draws, const Shape& shape) {
  const double slope = 2 * std::numbers::inv_sqrtpi;
  Value* wanted =
      map_elements(b, draws.uniform(shape), [](const Expr& u) { return (u * 2 - 1) * std::erf(std::numbers::sqrt2); });
  Value* root = map_elements(b, wanted, [&](const Expr& y) { return y / slope; });
  for (int step = 0; step < (wanted->dtype() == DType::F64 ? 7 : 5); ++step) {
    root = b.compute(shape, [&](const Exprs& i) {
      const Expr x = load(root, i);
      return x + (load(wanted, i) - unary(ExprKind::Erf, x)) * unary(ExprKind::Exp, x * x) / slope;
    });
  }
  return map_elements(b, root, [&](const Expr& x) { return draws.result(clamp(x * std::numbers::sqrt2, -2.0, 2.0)); });
}

ImportOp sampling(Distribution distribution) {
  return [=](OpContext& ctx) {
    ctx.input_of_rank(0, 1);
    const DType dtype = ctx.dtype_attr("dtype", DType::F32);
    if (!(type_set(dtype) & kFloats)) ctx.fail("its samples must be floats");
    ctx.set_output(0, distribution(ctx.builder(), Draws(ctx, 1, dtype), ctx.input_sizes(0)));
  };
}

// The Gumbel-max trick: the class whose logit is greatest once noise is added.
void import_multinomial(OpContext& ctx) {
  Builder& b = ctx.builder();
  ctx.input_of_rank(0, 2);
  Value* logits = typed_input(ctx, 0, kFloats);
  const Shape shape = {logits->size(0), require_size(ctx, ctx.input_int(1), "the number of samples"), logits->size(1)};
  Value* numbers = Draws(ctx, 2, logits->dtype()).uniform(shape);
  Value* scores = b.compute(shape, [&](const Exprs& i) {
    const Expr u = maximum(load(numbers, i), double{std::numeric_limits<float>::min()});
    return widen(load(logits, {i[0], i[2]})) - unary(ExprKind::Log, -unary(ExprKind::Log, u));
  });
  const Attrs attrs = {{"output_type", {to_data_type(ctx.dtype_attr("output_dtype", DType::I64))}}};
  ctx.set_output(0, ctx.import_as("ArgMax", {scores, b.scalar(2)}, attrs));
}

ImportOp with_narrow_seed(int index) {
  return with_items([=](NodeContext& ctx) { ctx.run_ordinary(index, narrow_seed(ctx, index)); });
}

}  // namespace

void add_xla_random_variants(OpTable& table) {
  table.add({"StatelessRandomGetKeyCounter", "StatelessRandomGetKeyCounterAlg"}, with_narrow_seed(0));
  table.add({"StatelessRandomUniformInt", "StatelessRandomUniformFullInt"}, with_narrow_seed(1));
  table.add({"StatelessRandomUniform", "StatelessRandomUniformV2"}, sampling(uniform));
  table.add({"StatelessRandomNormal", "StatelessRandomNormalV2"}, sampling(normal));
  table.add({"StatelessTruncatedNormal", "StatelessTruncatedNormalV2"}, sampling(truncated_normal));
  table.add({"StatelessMultinomial"}, import_multinomial);
}

}  // namespace ingot::tf

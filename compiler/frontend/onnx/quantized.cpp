// The arithmetic is ONNX's: scales are floats, and halves round to even.
#include "compiler/frontend/onnx/quantized.h"

#include "compiler/frontend/onnx/ops/common.h"
#include "compiler/tensor/rounding.h"

namespace ingot::onnx {

using namespace ir;

namespace {

bool has_eight_bits(const Levels& levels) { return (type_set(levels.integers->dtype()) & kEightBits) != 0; }

// The scale or the zero point that applies at a position.
Expr at(const Levels& levels, Value* parameter, const Exprs& position) {
  return load(parameter, parameter->rank() == 0 ? Exprs() : Exprs{position[levels.axis]});
}

Value* scalar_if_uniform(Builder& b, Value* tensor) {
  const bool is_single = product(b.resolve(tensor->shape())).is_one();
  if (tensor->rank() == 0 || !(is_single || (tensor->constant && tensor->constant->is_splat()))) return tensor;
  return b.scalar(load(tensor, Exprs(tensor->rank(), Expr(0))));
}

// Zero points that differ are taken off beforehand, in 16 bits.
Factor centre(OpContext& ctx, Value* integers, Value* zero_point, int axis, DType sum_type) {
  Builder& b = ctx.builder();
  zero_point = scalar_if_uniform(b, zero_point);
  if (zero_point->rank() == 0)
    return {integers, sum_type, load(zero_point).is_zero() ? Expr() : b.uniform(load(zero_point))};
  if (zero_point->rank() == 1) {
    const int later_axes = integers->rank() - 1 - normalize_axis(ctx, axis, integers->rank());
    zero_point = b.reshape(zero_point, join_axes({zero_point->shape(), Shape(later_axes, Expr(1))}));
  }
  const auto offset = broadcast_reader(ctx, zero_point, integers->shape());
  return {b.compute(integers->shape(),
                    [&](const Exprs& i) { return cast(DType::I16, load(integers, i)) - cast(DType::I16, offset(i)); }),
          sum_type};
}

Factor centre(OpContext& ctx, const Levels& levels, DType sum_type) {
  return centre(ctx, levels.integers, levels.zero_point, levels.axis, sum_type);
}

}  // namespace

Levels make_levels(OpContext& ctx, Value* integers, Value* scale, Value* zero_point, int64_t axis) {
  Builder& b = ctx.builder();
  if (!is_float(scale->dtype()) || (zero_point && !is_integer(zero_point->dtype())))
    ctx.fail("a scale must be a float, and a zero point an integer");
  Levels levels{integers, scalar_if_uniform(b, scale),
                zero_point ? scalar_if_uniform(b, zero_point) : b.scalar(zero(integers->dtype()))};
  for (const Value* parameter : {levels.scale, levels.zero_point}) {
    if (parameter->rank() == 0) continue;
    levels.axis = normalize_axis(ctx, axis, integers->rank());
    require_same_shape(ctx, parameter->shape(), {integers->size(levels.axis)},
                       "the scales or zero points and their axis");
  }
  return levels;
}

Expr dequantize_element(const Expr& integer, const Expr& scale, const Expr& zero_point) {
  return cast(widened(scale.dtype()), cast(DType::I32, integer) - cast(DType::I32, zero_point)) * widen(scale);
}

Expr quantize_element(const Expr& x, const Expr& scale, const Expr& zero_point, bool has_four_bits) {
  const DType dtype = zero_point.dtype();
  const double low = has_four_bits ? (is_signed(dtype) ? -8 : 0) : bits_to_double(dtype, lowest_bits(dtype));
  const double high = has_four_bits ? low + 15 : bits_to_double(dtype, highest_bits(dtype));
  const Expr level = round_half_even(cast(DType::F32, x) / cast(DType::F32, scale)) + cast(DType::F32, zero_point);
  return cast(dtype, clamp(level, low, high));
}

Item dequantize(OpContext& ctx, const Levels& levels) {
  if (levels.integers->dtype() != levels.zero_point->dtype())
    ctx.fail("the tensor and its zero point must have one integer type");
  Item item = Item::of(ctx.builder().compute(levels.integers->shape(), [&](const Exprs& i) {
    return cast(levels.scale->dtype(), dequantize_element(load(levels.integers, i), at(levels, levels.scale, i),
                                                          at(levels, levels.zero_point, i)));
  }));
  item.levels = levels;
  return item;
}

Value* quantize(OpContext& ctx, const Item& x, const Levels& levels, bool has_four_bits) {
  const bool is_unchanged = x.levels && x.levels->scale == levels.scale && x.levels->zero_point == levels.zero_point &&
                            x.levels->axis == levels.axis;
  if (is_unchanged && !has_four_bits) return x.levels->integers;
  return ctx.builder().compute(x.value->shape(), [&](const Exprs& i) {
    return quantize_element(load(x.value, i), at(levels, levels.scale, i), at(levels, levels.zero_point, i),
                            has_four_bits);
  });
}

Levels quantize_dynamically(OpContext& ctx, Value* x) {
  Builder& b = ctx.builder();
  const Reduction all(ctx, x, axis_range(0, x->rank()), false);
  const Expr low = minimum(load(all.apply(Reducer::Min)), 0), high = maximum(load(all.apply(Reducer::Max)), 0);
  Levels levels{x, b.scalar(select(equal(low, high), one(x->dtype()), (high - low) / 255)), nullptr};
  levels.zero_point = b.scalar(quantize_element(-low, load(levels.scale), zero(DType::U8), false));
  levels.integers = quantize(ctx, Item::of(x), levels);
  return levels;
}

void import_on_levels(OpContext& ctx, const ImportOp& import) {
  std::optional<Levels> levels = ctx.item(0).levels;
  // A maximum of the integers is one of the reals only if the scale is positive.
  if (!levels || !has_eight_bits(*levels) || !levels->is_per_tensor() || !greater(load(levels->scale), 0).is_true())
    return import(ctx);
  ctx.replace_input(0, Item::of(levels->integers));
  import(ctx);
  levels->integers = ctx.outputs().at(0).value;
  Item result = dequantize(ctx, *levels);
  result.has_true_rank = ctx.outputs()[0].has_true_rank;
  ctx.set_item(0, result);
}

Value* Factors::rescale(Builder& b, Value* sums) const {
  if (!scale) return sums;
  return b.compute(sums->shape(), [&](const Exprs& i) {
    return cast(scale->dtype(), load(sums, i)) * load(scale, axes_from(i, sums->rank() - scale->rank()));
  });
}

Factors integer_factors(OpContext& ctx, const Levels& first, const Levels& second) {
  if (!has_eight_bits(first) || !has_eight_bits(second)) ctx.fail("the factors must be int8 or uint8");
  Value* scale = map_elements(ctx.builder(), second.scale, [&](const Expr& own) {
    return widen(own) * cast(widened(own.dtype()), load(first.scale));
  });
  return {centre(ctx, first, DType::I32), centre(ctx, second, DType::I32), scale};
}

Factors choose_factors(OpContext& ctx, int output_axis) {
  const std::optional<Levels>&first = ctx.item(0).levels, &second = ctx.item(1).levels;
  const DType sum_type = widened(ctx.input(1)->dtype());
  const bool second_suits = second && has_eight_bits(*second) && widened(second->scale->dtype()) == sum_type &&
                            (second->is_per_tensor() || second->axis == output_axis);
  if (second_suits && first && has_eight_bits(*first) && first->is_per_tensor())
    return integer_factors(ctx, *first, *second);
  if (!second_suits || !second->integers->constant) return {ctx.input(0), ctx.input(1)};
  // Weights stay eight bits wide in the library.
  return {ctx.input(0), centre(ctx, *second, sum_type), cast_tensor(ctx.builder(), sum_type, second->scale)};
}

Factor integer_factor(OpContext& ctx, int index, int zero_point_index, int axis) {
  Value* integers = typed_input(ctx, index, kEightBits);
  if (!ctx.has_input(zero_point_index)) return {integers, DType::I32};
  return centre(ctx, integers, typed_input(ctx, zero_point_index, type_set(integers->dtype())), axis, DType::I32);
}

}  // namespace ingot::onnx

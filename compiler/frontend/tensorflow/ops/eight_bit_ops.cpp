// The arithmetic of graphs that TensorFlow 1's tools rewrote to eight bits. Each tensor travels with the two floats
// that its least and greatest level stand for.
#include "compiler/frontend/tensorflow/ops/common.h"
#include "compiler/tensor/rounding.h"

namespace ingot::tf {

using namespace ir;

namespace {

Expr as_double(const Expr& x) { return cast(DType::F64, x); }

struct Scale {
  DType dtype;
  Expr min, max;

  double lowest() const { return bits_to_double(dtype, lowest_bits(dtype)); }
  double steps() const { return bits_to_double(dtype, highest_bits(dtype)) - lowest(); }
  Expr step() const { return cast(DType::F32, as_double(max - min) / steps()); }

  // The step is worked out in this roundabout way, as TensorFlow does, to round alike.
  Expr widened_range() const { return as_double(max - min) * ((steps() + 1) / steps()); }

  // The level for a real number, computed in that number's type and not clamped.
  Expr level_of(const Expr& number) const {
    const Expr per_unit =
        number.dtype() == DType::F64 ? (steps() + 1) / widened_range() : steps() / as_double(max - min);
    const Expr factor = cast(number.dtype(), select(equal(min, max), zero(DType::F64), per_unit));
    const auto scaled = [&](const Expr& x) { return round_half_away(rounded_product(x, factor)); };
    return scaled(number) - (scaled(cast(number.dtype(), min)) - lowest());
  }
  Expr level_of(double number) const { return level_of(real(DType::F64, number)); }

  // The number that the lowest level stands for. It is rounded to a whole number of steps, so that zero is exactly a
  // level.
  Expr start() const { return select(equal(min, max), min, rounded_product(round_half_away(min / step()), step())); }
  Expr number_of(const Expr& level) const {
    const Expr above_lowest = rounded_product(as_double(level) - lowest(), widened_range() / (steps() + 1));
    return cast(DType::F32, as_double(start()) + above_lowest);
  }
};

struct Quantized {
  Value* levels;
  Scale scale;
};

constexpr TypeSet kBytes = type_set(DType::U8) | type_set(DType::I8);

Scale scale_inputs(OpContext& ctx, DType dtype, int min_index, int max_index) {
  const TypeSet floats = type_set(DType::F32);
  return {dtype, scalar_input(ctx, min_index, floats), scalar_input(ctx, max_index, floats)};
}

Quantized quantized_input(OpContext& ctx, int index, int min_index, TypeSet allowed = kBytes) {
  Value* levels = typed_input(ctx, index, allowed);
  return {levels, scale_inputs(ctx, levels->dtype(), min_index, min_index + 1)};
}

void set_quantized_output(OpContext& ctx, Value* levels, const Scale& scale) {
  Builder& b = ctx.builder();
  ctx.set_outputs({cast_tensor(b, scale.dtype, levels), b.scalar(scale.min), b.scalar(scale.max)});
}

void require_output_type(OpContext& ctx, std::string_view attr, DType dtype) {
  if (ctx.dtype_attr(attr, dtype) != dtype) ctx.fail("no kernel has this '" + std::string(attr) + "'");
}

// `op` is linear in each of its two operands.
ImportOp quantized_product(std::string_view op, std::string_view type_attr) {
  return [=](OpContext& ctx) {
    Builder& b = ctx.builder();
    require_output_type(ctx, type_attr, DType::I32);
    const Quantized x = quantized_input(ctx, 0, 2), y = quantized_input(ctx, 1, 4);
    const auto origin_of = [&](const Quantized& one) {
      return load(b.scalar(cast(DType::I32, one.scale.level_of(0.0))));
    };
    const auto centred = [&](const Quantized& one, const Expr& origin) {
      return map_elements(b, one.levels, [&](const Expr& level) { return cast(DType::I32, level) - origin; });
    };
    // A convolution pads with the level of zero cut to a byte, which is another level if the whole range is negative.
    const bool pads = op == "Conv2D";
    const Expr origin = origin_of(x), padding = pads ? select(greater(origin, 255), origin & 255, origin) : origin;
    Value* weights = centred(y, origin_of(y));
    Value* sums = ctx.import_as(op, {centred(x, padding), weights});
    if (pads) {
      Value* totals = reduce_axis(
          b, Reducer::Sum, b.reshape(weights, {product(axes_between(weights->shape(), 0, 3)), weights->size(3)}), 0);
      sums = b.compute(sums->shape(),
                       [&](const Exprs& i) { return load(sums, i) + (padding - origin) * load(totals, {i[3]}); });
    }
    const Expr step = x.scale.step() * y.scale.step();
    set_quantized_output(ctx, sums, {DType::I32, step * -0x1p31, step * 0x1p31});
  };
}

// In float32 throughout.
Value* rescaled(Builder& b, const Quantized& x, const Scale& scale) {
  const Expr start = x.scale.start() - rounded_product(x.scale.step(), real(DType::F32, x.scale.lowest()));
  return map_elements(b, x.levels, [&](const Expr& level) {
    return cast(scale.dtype, scale.level_of(start + rounded_product(cast(DType::F32, level), x.scale.step())));
  });
}

// The range of a sum is `headroom` times that of the wider operand.
Scale scale_of_sum(const Quantized& x, const Quantized& y, double headroom) {
  const Expr reach = maximum(maximum(x.scale.max, -x.scale.min), maximum(y.scale.max, -y.scale.min)) * headroom;
  return {DType::I32, -reach, reach};
}

void import_bias_add(OpContext& ctx) {
  Builder& b = ctx.builder();
  require_output_type(ctx, "out_type", DType::I32);
  const Quantized x = quantized_input(ctx, 0, 2), bias = quantized_input(ctx, 1, 4);
  const Scale scale = scale_of_sum(x, bias, 1 << 17);
  const Expr origin = cast(DType::I32, scale.level_of(0.0));
  Value* raised = map_elements(b, rescaled(b, bias, scale), [&](const Expr& level) { return level + origin; });
  set_quantized_output(ctx, ctx.import_as("BiasAdd", {rescaled(b, x, scale), raised}), scale);
}

// TensorFlow rescales levels 0 and 1, and draws a line through them. Only an operand of one element is exact.
void import_add(OpContext& ctx) {
  Builder& b = ctx.builder();
  require_output_type(ctx, "Toutput", DType::I32);
  const Quantized x = quantized_input(ctx, 0, 2), y = quantized_input(ctx, 1, 4);
  const Scale scale = scale_of_sum(x, y, 1 << 14);
  const auto rescale = [&](const Quantized& operand, const Expr& is_exact) {
    const auto exact = [&](const Expr& level) {
      return cast(DType::I64, scale.level_of(as_double(operand.scale.number_of(level))));
    };
    const Expr first = b.uniform(exact(0)), slope = b.uniform(exact(1) - first);
    return map_elements(b, operand.levels, [&](const Expr& level) {
      return cast(DType::I32,
                  clamp(when(is_exact, exact(level), first + cast(DType::I64, level) * slope), INT32_MIN, INT32_MAX));
    });
  };
  const Expr x_is_single = equal(product(x.levels->shape()), 1), y_is_single = equal(product(y.levels->shape()), 1);
  set_quantized_output(ctx, ctx.import_as("Add", {rescale(x, x_is_single), rescale(y, y_is_single & ~x_is_single)}),
                       scale);
}

ImportOp quantized_relu(std::optional<double> ceiling) {
  return [=](OpContext& ctx) {
    const Quantized x = quantized_input(ctx, 0, 1, kIntegers);
    require_output_type(ctx, "out_type", x.scale.dtype);
    Value* levels = map_elements(ctx.builder(), x.levels, [&](const Expr& level) {
      const Expr raised = maximum(level, cast(level.dtype(), x.scale.level_of(0.0)));
      return ceiling ? minimum(raised, cast(level.dtype(), x.scale.level_of(*ceiling))) : raised;
    });
    set_quantized_output(ctx, levels, x.scale);
  };
}

void import_max_pool(OpContext& ctx) {
  const Quantized x = quantized_input(ctx, 0, 1);
  set_quantized_output(ctx, ctx.import_as("MaxPool", {x.levels}), x.scale);
}

void import_average_pool(OpContext& ctx) {
  Builder& b = ctx.builder();
  const Quantized x = quantized_input(ctx, 0, 1, type_set(DType::U8));
  Value* means = ctx.import_as("AvgPool", {cast_tensor(b, DType::F64, x.levels)});
  // The mean is truncated, and a whole one must not fall short by rounding.
  set_quantized_output(ctx, map_elements(b, means, [](const Expr& mean) { return mean + 1e-10; }), x.scale);
}

void import_reshape(OpContext& ctx) {
  const Quantized x = quantized_input(ctx, 0, 2, kIntegers);
  set_quantized_output(ctx, ctx.import_as("Reshape", ctx.inputs(0, 2)), x.scale);
}

void import_concat(OpContext& ctx) {
  const int count = (ctx.input_count() - 1) / 3;
  std::vector<Quantized> pieces;
  Scale all{typed_inputs(ctx, 1, count, type_set(DType::U8))[0]->dtype(), zero(DType::F32),
            reducer_identity(Reducer::Max, DType::F32)};
  for (int n = 1; n <= count; ++n) {
    pieces.push_back({ctx.input(n), scale_inputs(ctx, all.dtype, count + n, 2 * count + n)});
    all.min = minimum(all.min, pieces.back().scale.min);
    all.max = maximum(all.max, pieces.back().scale.max);
  }
  Values operands;
  for (const Quantized& piece : pieces) {
    const Expr is_copied = equal(piece.scale.min, all.min) & equal(piece.scale.max, all.max);
    operands.push_back(map_broadcast(ctx, {piece.levels, rescaled(ctx.builder(), piece, all)},
                                     [&](const Exprs& level) { return select(is_copied, level[0], level[1]); }));
  }
  operands.push_back(ctx.input(0));
  set_quantized_output(ctx, ctx.import_as("ConcatV2", operands), all);
}

// The range that the elements use, with zero in it.
Scale used_scale(Builder& b, const Quantized& x) {
  Value* flat = flatten(b, x.levels);
  const auto extreme = [&](Reducer reducer) { return x.scale.number_of(load(reduce_axis(b, reducer, flat, 0))); };
  return {DType::U8, b.uniform(minimum(extreme(Reducer::Min), 0)), b.uniform(extreme(Reducer::Max))};
}

// From 32 bits to 8, in TensorFlow's fixed point with 16 bits of fraction.
void requantize(OpContext& ctx, const Quantized& x, const Scale& scale) {
  Builder& b = ctx.builder();
  require_output_type(ctx, "out_type", DType::U8);
  constexpr double kOne = 1 << 16;
  const Expr width = as_double(scale.max - scale.min);
  const auto fixed = [&](const Expr& number) {
    return b.uniform(select(equal(width, 0), 0, cast(DType::I64, number)));
  };
  const Expr factor = fixed(as_double(x.scale.max - x.scale.min) * (255 * kOne) / width);
  const Expr middle = fixed((x.scale.min + x.scale.max) * 0.5 * cast(DType::F32, 255 / width) * kOne);
  const Expr start = fixed(round_half_away(as_double(scale.min) * (255 * kOne) / width));
  Value* levels = map_elements(b, x.levels, [&](const Expr& level) {
    return clamp((((cast(DType::I64, level) * factor) >> 32) + middle - start + (1 << 15)) >> 16, 0, 255);
  });
  set_quantized_output(ctx, levels, scale);
}

Quantized wide_input(OpContext& ctx) { return quantized_input(ctx, 0, 1, type_set(DType::I32)); }

void import_requantization_range(OpContext& ctx) {
  Builder& b = ctx.builder();
  const Scale used = used_scale(b, wide_input(ctx));
  ctx.set_outputs({b.scalar(used.min), b.scalar(used.max)});
}

void import_requantize(OpContext& ctx) {
  const Scale wanted = scale_inputs(ctx, DType::U8, 3, 4);
  ctx.require(less_equal(wanted.min, 0) & less_equal(wanted.min, wanted.max),
              "the requested minimum must be at most zero, and at most the maximum");
  requantize(ctx, wide_input(ctx), wanted);
}

void import_quantize_down(OpContext& ctx) {
  const Quantized x = wide_input(ctx);
  requantize(ctx, x, used_scale(ctx.builder(), x));
}

}  // namespace

void add_eight_bit_ops(OpTable& table) {
  table.begin_family("Quantisation");
  const std::vector<std::string> plain = {"output", "min_output", "max_output"};
  const std::vector<std::string> ranged = {"output", "output_min", "output_max"};
  const std::vector<std::string> activations = {"activations", "min_activations", "max_activations"};
  table.add({"QuantizedConv2D"}, quantized_product("Conv2D", "out_type"), {.outputs = plain});
  table.add({"QuantizedMatMul"}, quantized_product("MatMul", "Toutput"), {.outputs = {"out", "min_out", "max_out"}});
  table.add({"QuantizedMul"}, quantized_product("Mul", "Toutput"), {.outputs = {"z", "min_z", "max_z"}});
  table.add({"QuantizedAdd"}, import_add, {.outputs = {"z", "min_z", "max_z"}});
  table.add({"QuantizedBiasAdd"}, import_bias_add, {.outputs = {"output", "min_out", "max_out"}});
  table.add({"QuantizedRelu"}, quantized_relu({}), {.outputs = activations});
  table.add({"QuantizedRelu6"}, quantized_relu(6), {.outputs = activations});
  table.add({"QuantizedMaxPool"}, import_max_pool, {.outputs = plain});
  table.add({"QuantizedAvgPool"}, import_average_pool, {.outputs = plain});
  table.add({"QuantizedReshape"}, import_reshape, {.outputs = ranged});
  table.add({"QuantizedConcat"}, import_concat, {"Only for quint8.", ranged});
  table.add({"RequantizationRange"}, import_requantization_range, {.outputs = {"output_min", "output_max"}});
  table.add({"Requantize"}, import_requantize, {.outputs = ranged});
  table.add({"QuantizeDownAndShrinkRange"}, import_quantize_down, {.outputs = ranged});
}

}  // namespace ingot::tf

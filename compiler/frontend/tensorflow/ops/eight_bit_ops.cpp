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

  // In the type of `number`, and not clamped.
  Expr level_of(const Expr& number) const {
    const Expr per_unit =
        cast(number.dtype(), select(equal(min, max), zero(DType::F64), steps() / as_double(max - min)));
    const auto scaled = [&](const Expr& x) { return round_half_away(rounded_product(x, per_unit)); };
    return scaled(number) - (scaled(cast(number.dtype(), min)) - lowest());
  }
  Expr level_of(double number) const { return level_of(real(DType::F64, number)); }

  // The least level stands for a whole number of steps, so that zero is exact.
  Expr start() const { return select(equal(min, max), min, round_half_away(min / step()) * step()); }
  Expr number_of(const Expr& level) const {
    const Expr above_lowest = (as_double(level) - lowest()) * (as_double(max - min) / steps());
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
    Values factors;
    Expr step = one(DType::F32);
    for (const int n : {0, 1}) {
      const Quantized x = quantized_input(ctx, n, 2 + 2 * n);
      Value* origin = b.scalar(cast(DType::I32, x.scale.level_of(0.0)));
      factors.push_back(
          map_elements(b, x.levels, [&](const Expr& level) { return cast(DType::I32, level) - load(origin); }));
      step = step * x.scale.step();
    }
    set_quantized_output(ctx, ctx.import_as(op, factors), {DType::I32, step * -0x1p31, step * 0x1p31});
  };
}

Value* rescaled(Builder& b, const Quantized& x, const Scale& scale) {
  return map_elements(b, x.levels, [&](const Expr& level) {
    const Expr number = x.scale.start() + (cast(DType::F32, level) - x.scale.lowest()) * x.scale.step();
    return cast(scale.dtype, scale.level_of(as_double(number)));
  });
}

// The result's range is `headroom` times that of the wider operand.
ImportOp quantized_sum(std::string_view op, std::string_view type_attr, double headroom) {
  return [=](OpContext& ctx) {
    Builder& b = ctx.builder();
    require_output_type(ctx, type_attr, DType::I32);
    const Quantized x = quantized_input(ctx, 0, 2), y = quantized_input(ctx, 1, 4);
    const Expr reach = maximum(maximum(x.scale.max, -x.scale.min), maximum(y.scale.max, -y.scale.min)) * headroom;
    const Scale scale{DType::I32, -reach, reach};
    set_quantized_output(ctx, ctx.import_as(op, {rescaled(b, x, scale), rescaled(b, y, scale)}), scale);
  };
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
  for (const Quantized& piece : pieces) operands.push_back(rescaled(ctx.builder(), piece, all));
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
  const std::string rounding = "The levels may differ from TensorFlow's, which rounds more coarsely.";
  table.add({"QuantizedConv2D"}, quantized_product("Conv2D", "out_type"),
            {"The padding stands for zero, even if the input's range lacks it.", plain});
  table.add({"QuantizedMatMul"}, quantized_product("MatMul", "Toutput"), {.outputs = {"out", "min_out", "max_out"}});
  table.add({"QuantizedMul"}, quantized_product("Mul", "Toutput"), {.outputs = {"z", "min_z", "max_z"}});
  table.add({"QuantizedAdd"}, quantized_sum("Add", "Toutput", 1 << 14), {rounding, {"z", "min_z", "max_z"}});
  table.add({"QuantizedBiasAdd"}, quantized_sum("BiasAdd", "out_type", 1 << 17),
            {rounding, {"output", "min_out", "max_out"}});
  table.add({"QuantizedRelu"}, quantized_relu({}), {.outputs = activations});
  table.add({"QuantizedRelu6"}, quantized_relu(6), {.outputs = activations});
  table.add({"QuantizedMaxPool"}, import_max_pool, {.outputs = plain});
  table.add({"QuantizedAvgPool"}, import_average_pool, {.outputs = plain});
  table.add({"QuantizedReshape"}, import_reshape, {.outputs = ranged});
  table.add({"QuantizedConcat"}, import_concat, {"Only for quint8. " + rounding, ranged});
  table.add({"RequantizationRange"}, import_requantization_range, {.outputs = {"output_min", "output_max"}});
  table.add({"Requantize"}, import_requantize, {.outputs = ranged});
  table.add({"QuantizeDownAndShrinkRange"}, import_quantize_down, {.outputs = ranged});
}

}  // namespace ingot::tf

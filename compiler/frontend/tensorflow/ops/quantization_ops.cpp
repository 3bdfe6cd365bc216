// Conversions between floats and quantised integers, and their simulation in floats.
// Ranges are scalars, or vectors along one axis. What is derived from them is computed once, not for each element.
#include <fmt/core.h>

#include "compiler/frontend/tensorflow/ops/common.h"
#include "compiler/tensor/rounding.h"

namespace ingot::tf {

using namespace ir;

namespace {

constexpr int kWholeTensor = -1;

// The least and greatest quantised value.
struct Levels {
  Expr low, high;
};

Levels levels_of(DType quantized, bool is_narrow = false) {
  return {real(DType::F32, bits_to_double(quantized, lowest_bits(quantized)) + (is_narrow ? 1 : 0)),
          real(DType::F32, bits_to_double(quantized, highest_bits(quantized)))};
}

struct Ranges {
  Value *min, *max;
  int axis;

  // Maps x, given numbers that `derive` makes of each element's range.
  Value* apply(Builder& b, Value* x, FunctionRef<Exprs(const Expr& min, const Expr& max)> derive,
               FunctionRef<Expr(const Expr& x, const Exprs& derived)> formula) const {
    const Values tables = tabulate(b, derive);
    return b.compute(x->shape(), [&](const Exprs& i) {
      Exprs derived;
      for (Value* table : tables) derived.push_back(load(table, axis == kWholeTensor ? Exprs() : Exprs{i[axis]}));
      return formula(load(x, i), derived);
    });
  }

  Values tabulate(Builder& b, FunctionRef<Exprs(const Expr& min, const Expr& max)> derive) const {
    Values tables;
    const size_t count = derive(zero(min->dtype()), one(min->dtype())).size();
    for (size_t n = 0; n < count; ++n) {
      tables.push_back(b.compute(min->shape(), [&](const Exprs& c) { return derive(load(min, c), load(max, c))[n]; }));
    }
    return tables;
  }

  void require_ordered(OpContext& ctx) const {
    ctx.require_all(
        min->shape(), [&](const Exprs& c) { return less_equal(load(min, c), load(max, c)); },
        "a range's minimum is above its maximum");
  }
};

int axis_attr(OpContext& ctx) {
  const auto axis = ctx.node().get<int64_t>("axis", kWholeTensor);
  if (axis < kWholeTensor || axis >= ctx.input(0)->rank()) ctx.fail(fmt::format("'axis' cannot be {}", axis));
  return static_cast<int>(axis);
}

// From inputs 1 and 2.
Ranges range_inputs(OpContext& ctx, DType dtype, int axis) {
  const auto bound = [&](int index) {
    if (axis == kWholeTensor) return ctx.builder().scalar(scalar_input(ctx, index, type_set(dtype)));
    require_same_shape(ctx, ctx.input_shape(index), {ctx.input(0)->size(axis)}, "the ranges and their axis");
    return typed_input(ctx, index, type_set(dtype));
  };
  return {bound(1), bound(2), axis};
}

Ranges range_attrs(OpContext& ctx, DType dtype, double min, double max) {
  return {ctx.builder().scalar(real(dtype, min)), ctx.builder().scalar(real(dtype, max)), kWholeTensor};
}

bool is_narrow(OpContext& ctx) { return ctx.node().get<bool>("narrow_range", false); }

// The range is nudged so that zero is one of the levels.
void fake_quantize(OpContext& ctx, const Ranges& ranges) {
  const auto bits = ctx.node().get<int64_t>("num_bits", 8);
  if (bits < 2 || bits > 16) ctx.fail("'num_bits' must be from 2 to 16");
  ranges.require_ordered(ctx);
  const Levels levels{real(DType::F32, is_narrow(ctx) ? 1 : 0), integer(DType::F32, (1 << bits) - 1)};
  const auto nudge = [&](const Expr& min, const Expr& max) {
    const Expr is_blank = equal(min, 0) & equal(max, 0);
    const Expr step = (max - min) / (levels.high - levels.low);
    const Expr scale = (levels.high - levels.low) / (max - min);
    const Expr origin = round_half_away(clamp(levels.low - min / step, levels.low, levels.high));
    Exprs derived = {rounded_product(levels.low - origin, step), (levels.high - origin) * step, scale, step};
    derived.push_back(round_down(rounded_product(-derived[0], scale) + 0.5));
    for (Expr& number : derived) number = select(is_blank, zero(DType::F32), number);
    return derived;
  };
  Value* x = typed_input(ctx, 0, type_set(DType::F32));
  const bool divides = ctx.node().op == "FakeQuantWithMinMaxVars";
  ctx.set_output(0, ranges.apply(ctx.builder(), x, nudge, [&](const Expr& element, const Exprs& derived) {
    const Expr &low = derived[0], &high = derived[1], &scale = derived[2], &step = derived[3], &origin = derived[4];
    // The kernels differ in this, which decides the values halfway between two levels.
    const Expr above_low = clamp(element, low, high) - low;
    const Expr level =
        divides ? above_low / select(equal(step, 0), one(DType::F32), step) : rounded_product(above_low, scale);
    return round_down(level - origin + 0.5) * step;
  }));
}

void import_fake_quant_args(OpContext& ctx) {
  const double min = ctx.node().get<double>("min", -6), max = ctx.node().get<double>("max", 6);
  if (!(min < max)) ctx.fail("'min' must be below 'max'");
  fake_quantize(ctx, range_attrs(ctx, DType::F32, min, max));
}

void import_fake_quant_per_channel(OpContext& ctx) {
  require_min_rank(ctx, ctx.input(0), 1);
  fake_quantize(ctx, range_inputs(ctx, DType::F32, ctx.input(0)->rank() - 1));
}

// The greatest factor that keeps one end of a range within its level.
Expr fitting_scale(const Expr& level, const Expr& end) {
  return select(greater(level * end, 0), level / end, from_bits(end.dtype(), highest_bits(end.dtype())));
}

Ranges observed_ranges(Builder& b, Value* x, int axis) {
  const bool is_whole = axis == kWholeTensor;
  const auto extreme = [&](Reducer reducer) {
    return b.compute(is_whole ? Shape() : Shape{x->size(axis)}, [&](const Exprs& c) {
      const Exprs k = inner_indices(is_whole ? x->shape() : remove_axis(x->shape(), axis));
      return reduce(reducer, k, load(x, is_whole ? k : insert_axis(k, axis, c[0])));
    });
  };
  return {extreme(Reducer::Min), extreme(Reducer::Max), axis};
}

void import_quantize_and_dequantize(OpContext& ctx) {
  Builder& b = ctx.builder();
  const Node& node = ctx.node();
  Value* x = typed_input(ctx, 0, kFloats);
  const DType dtype = x->dtype();
  const bool is_v3 = node.op == "QuantizeAndDequantizeV3";
  const bool is_signed_input = node.get<bool>("signed_input", true);
  const bool is_given = node.get<bool>("range_given", is_v3);
  const bool halves_go_up = ctx.choice_attr("round_mode", {"HALF_TO_EVEN", "HALF_UP"}) == 1;
  const Expr bits = is_v3 ? ctx.input_int(3) : Expr(node.get<int64_t>("num_bits", 8));
  ctx.require(in_range(bits - 1, is_signed_input ? 61 : 62), "num_bits cannot be {}", {bits});
  const Expr top = Expr(1) << (is_signed_input ? bits - 1 : bits);
  const Expr bottom = (is_narrow(ctx) ? 1 : 0) - top;
  const Levels levels{cast(dtype, is_signed_input ? bottom : Expr(0)), cast(dtype, top - 1)};

  const double stated_min = node.get<double>("input_min", 0), stated_max = node.get<double>("input_max", 0);
  const Ranges ranges = !is_given               ? observed_ranges(b, x, axis_attr(ctx))
                        : ctx.input_count() > 1 ? range_inputs(ctx, dtype, axis_attr(ctx))
                                                : range_attrs(ctx, dtype, stated_min, stated_max);
  if (is_given) ranges.require_ordered(ctx);
  const auto fit = [&](const Expr& min, const Expr& max) {
    const Expr from_min = fitting_scale(levels.low, min), from_max = fitting_scale(levels.high, max);
    const Expr min_decides = less(from_min, from_max);
    const Expr step = select(min_decides, min / levels.low, max / levels.high);
    return Exprs{select(min_decides, min, levels.low * step), select(min_decides, levels.high * step, max),
                 select(min_decides, from_min, from_max), step};
  };
  ctx.set_output(0, ranges.apply(b, x, fit, [&](const Expr& element, const Exprs& derived) {
    const Expr &low = derived[0], &high = derived[1], &scale = derived[2], &step = derived[3];
    const Expr scaled = rounded_product(is_given ? maximum(minimum(element, high), low) : element, scale);
    return (halves_go_up ? round_half_up(scaled) : round_half_even(scaled)) * step;
  }));
}

enum class Mode { MinCombined, MinFirst, Scaled };

Mode mode_attr(OpContext& ctx) {
  return static_cast<Mode>(ctx.choice_attr("mode", {"MIN_COMBINED", "MIN_FIRST", "SCALED"}));
}

// The ranges that QuantizeV2 uses: they hold zero, and are not too small to divide by.
Ranges usable_ranges(OpContext& ctx, const Ranges& given) {
  const Values ends = given.tabulate(ctx.builder(), [&](const Expr& min, const Expr& max) {
    const Expr largest = maximum(maximum(unary(ExprKind::Abs, min), unary(ExprKind::Abs, max)), 1);
    const Expr least = rounded_product(largest, real(DType::F32, ctx.node().get<double>("ensure_minimum_range", 0.01)));
    return Exprs{minimum(min, 0), maximum(maximum(max, minimum(min, 0) + least), 0)};
  });
  return {ends[0], ends[1], given.axis};
}

void import_quantize(OpContext& ctx) {
  Builder& b = ctx.builder();
  Value* x = typed_input(ctx, 0, type_set(DType::F32));
  const DType dtype = ctx.dtype_attr("T");
  if (!is_integer(dtype)) ctx.fail("'T' must be a quantised type");
  const Mode mode = mode_attr(ctx);
  const bool to_even = ctx.choice_attr("round_mode", {"HALF_AWAY_FROM_ZERO", "HALF_TO_EVEN"}) == 1;
  if (to_even && mode != Mode::Scaled) ctx.fail("only the mode SCALED can round halves to even");
  const Ranges given = range_inputs(ctx, DType::F32, axis_attr(ctx));
  given.require_ordered(ctx);
  Ranges ranges = usable_ranges(ctx, given);
  const Levels levels = levels_of(dtype, is_narrow(ctx) && mode == Mode::Scaled);

  const auto fit = [&](const Expr& min, const Expr& max) {
    if (mode != Mode::Scaled) return Exprs{min, max, (levels.high - levels.low) / (max - min)};
    const Expr scale = minimum(fitting_scale(levels.low, min), fitting_scale(levels.high, max));
    return Exprs{levels.low / scale, levels.high / scale, scale};
  };
  ctx.set_output(0, ranges.apply(b, x, fit, [&](const Expr& element, const Exprs& derived) {
    const Expr &min = derived[0], &max = derived[1], &scale = derived[2];
    const auto scaled = [&](const Expr& number) { return rounded_product(number, scale); };
    const Expr inside = clamp(element, min, max);
    if (mode == Mode::Scaled) return cast(dtype, (to_even ? round_half_even : round_half_away)(scaled(inside)));
    if (mode == Mode::MinFirst) {
      constexpr double kGreatestFloatInInt32 = 0x1p31 - 128;
      return cast(dtype, minimum(round_half_away(scaled(element)) - (round_half_away(scaled(min)) - levels.low),
                                 kGreatestFloatInInt32));
    }
    return cast(dtype,
                is_signed(dtype) ? round_half_away(scaled(inside - min) + levels.low) : scaled(inside - min) + 0.5);
  }));
  const Values used = ranges.tabulate(b, fit);
  ctx.set_output(1, used[0]);
  ctx.set_output(2, used[1]);
}

void import_dequantize(OpContext& ctx) {
  Value* x = typed_input(ctx, 0, kIntegers);
  const Mode mode = mode_attr(ctx);
  const DType dtype = ctx.dtype_attr("dtype", DType::F32);
  if (!is_float(dtype)) ctx.fail("'dtype' must be a float type");
  const Levels levels = levels_of(x->dtype(), is_narrow(ctx) && mode == Mode::Scaled);
  const auto line = [&](const Expr& min, const Expr& max) {
    if (mode == Mode::Scaled) {
      return Exprs{is_signed(x->dtype()) ? maximum(min / levels.low, max / levels.high) : max / levels.high,
                   zero(DType::F32)};
    }
    const Expr step = (max - min) / (levels.high - levels.low);
    if (mode == Mode::MinCombined) return Exprs{step, min};
    return Exprs{step, select(equal(min, max), min, round_half_away(min / step) * step)};
  };
  const Ranges ranges = range_inputs(ctx, DType::F32, axis_attr(ctx));
  ctx.set_output(0, ranges.apply(ctx.builder(), x, line, [&](const Expr& element, const Exprs& derived) {
    const Expr &step = derived[0], &start = derived[1];
    const Expr level = cast(DType::F32, element);
    return cast(dtype, mode == Mode::Scaled ? level * step : (level - levels.low) * step + start);
  }));
}

}  // namespace

void add_quantization_ops(OpTable& table) {
  table.begin_family("Quantisation");
  table.add({"FakeQuantWithMinMaxArgs"}, import_fake_quant_args);
  table.add({"FakeQuantWithMinMaxVars"},
            [](OpContext& ctx) { fake_quantize(ctx, range_inputs(ctx, DType::F32, kWholeTensor)); });
  table.add({"FakeQuantWithMinMaxVarsPerChannel"}, import_fake_quant_per_channel);
  table.add({"QuantizeAndDequantize", "QuantizeAndDequantizeV2", "QuantizeAndDequantizeV3", "QuantizeAndDequantizeV4"},
            import_quantize_and_dequantize);
  table.add({"QuantizeV2"}, import_quantize,
            {"The top of a qint32 range is the greatest level. TensorFlow leaves it undefined, but for `MIN_FIRST`.",
             {"output", "output_min", "output_max"}});
  table.add({"Dequantize"}, import_dequantize);
}

}  // namespace ingot::tf

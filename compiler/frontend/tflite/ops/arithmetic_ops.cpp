// Arithmetic and comparisons between tensors. Quantised operands are first brought to one scale.
#include <algorithm>
#include <cmath>

#include "compiler/frontend/tflite/fixed_point.h"
#include "compiler/frontend/tflite/ops/common.h"
#include "compiler/tensor/broadcast.h"
#include "compiler/tensor/reduction.h"

namespace ingot::tflite {

using namespace ir;

namespace {

using Binary = FunctionRef<Expr(const Expr&, const Expr&)>;

void map_pairs(OpContext& ctx, TypeSet allowed, Binary formula) {
  ctx.set_output(
      0, map_broadcast(ctx, typed_inputs(ctx, 0, 2, allowed), [&](const Exprs& x) { return formula(x[0], x[1]); }));
}

// The formula gets i32 without their zero points.
void map_centred_pairs(OpContext& ctx, Binary formula) {
  map_pairs(ctx, kQuantized, [&](const Expr& x, const Expr& y) {
    return formula(centred(x, ctx.input_quantization(0).zero_point), centred(y, ctx.input_quantization(1).zero_point));
  });
}

// Operands are shifted left by `bits`, to keep their precision, and scaled to twice the largest of their scales.
struct CommonScale {
  CommonScale(const OpContext& ctx, int operands, int shift) : bits(shift) {
    for (int n = 0; n < operands; ++n) scale = std::max(scale, 2.0 * ctx.input_quantization(n).scale);
  }

  Expr enter(const Expr& x, float own_scale) const { return rescale(x << bits, to_multiplier(own_scale / scale)); }
  Expr leave(const Expr& x, const QuantizedResult& result) const {
    return result.store(rescale(x, to_multiplier(scale / std::ldexp(result.scale, bits))));
  }

  int bits;
  double scale = 0;
};

int shift_for_sums(OpContext& ctx) { return ctx.input(0)->dtype() == DType::I16 ? 15 : 20; }

void add_or_subtract(OpContext& ctx, ExprKind kind, Activation activation) {
  if (!ctx.is_quantized(0)) {
    return map_pairs(ctx, kNumbers, [&](const Expr& x, const Expr& y) {
      return apply_activation(ctx, activation, binary(kind, x, y));
    });
  }
  const CommonScale common(ctx, 2, shift_for_sums(ctx));
  const QuantizedResult result(ctx, activation);
  map_centred_pairs(ctx, [&](const Expr& x, const Expr& y) {
    return common.leave(binary(kind, common.enter(x, ctx.input_quantization(0).scale),
                               common.enter(y, ctx.input_quantization(1).scale)),
                        result);
  });
}

void import_add_n(OpContext& ctx) {
  Builder& b = ctx.builder();
  const bool is_quantized = ctx.is_quantized(0);
  const CommonScale common(ctx, is_quantized ? ctx.input_count() : 0, shift_for_sums(ctx));
  Value* total = nullptr;
  for (int n = 0; Value * term : typed_inputs(ctx, 0, ctx.input_count(), kNumbers)) {
    if (is_quantized) {
      const Quantization own = ctx.input_quantization(n++);
      term = map_elements(b, term, [&](const Expr& x) { return common.enter(centred(x, own.zero_point), own.scale); });
    }
    total = total ? map_broadcast(ctx, {total, term}, [](const Exprs& x) { return x[0] + x[1]; }) : term;
  }
  if (is_quantized)
    total = map_elements(b, total, [&](const Expr& x) { return common.leave(x, QuantizedResult(ctx)); });
  ctx.set_output(0, total);
}

void import_cumsum(OpContext& ctx) {
  Builder& b = ctx.builder();
  const auto& options = ctx.options<schema::Cumsum>();
  Value* x = typed_input(ctx, 0, kReals);
  const auto running_totals = [&](Value* terms) {
    return for_each_axis(ctx, ctx.input_int(1), x->rank(), [&](int axis) {
      const auto add = [](const Expr& total, const Expr& term) { return total + term; };
      return Values{scan(b, terms, axis, zero(terms->dtype()), add, {options.is_exclusive(), options.is_reversed()})};
    })[0];
  };
  if (!ctx.is_quantized(0)) return ctx.set_output(0, running_totals(x));
  const CommonScale common(ctx, 1, shift_for_sums(ctx));
  const Quantization own = ctx.input_quantization(0);
  Value* totals = running_totals(
      map_elements(b, x, [&](const Expr& q) { return common.enter(centred(q, own.zero_point), own.scale); }));
  ctx.set_output(0,
                 map_elements(b, totals, [&](const Expr& total) { return common.leave(total, QuantizedResult(ctx)); }));
}

void import_squared_difference(OpContext& ctx) {
  if (!ctx.is_quantized(0))
    return map_pairs(ctx, kReals, [](const Expr& x, const Expr& y) { return (x - y) * (x - y); });
  const CommonScale common(ctx, 2, ctx.input(0)->dtype() == DType::I16 ? 0 : 7);
  const QuantizedResult result(ctx);
  const Multiplier back = to_multiplier(common.scale * common.scale / std::ldexp(result.scale, 2 * common.bits));
  map_centred_pairs(ctx, [&](const Expr& x, const Expr& y) {
    const Expr difference =
        common.enter(x, ctx.input_quantization(0).scale) - common.enter(y, ctx.input_quantization(1).scale);
    return result.store(rescale(difference * difference, back));
  });
}

Multiplier product_multiplier(const OpContext& ctx) {
  return to_multiplier(double{ctx.input_quantization(0).scale} * ctx.input_quantization(1).scale /
                       ctx.output_quantization().scale);
}

void import_mul(OpContext& ctx) {
  const Activation activation = ctx.options<schema::Mul>().activation();
  if (!ctx.is_quantized(0))
    return map_pairs(ctx, kNumbers,
                     [&](const Expr& x, const Expr& y) { return apply_activation(ctx, activation, x * y); });
  const QuantizedResult result(ctx, activation);
  map_centred_pairs(
      ctx, [&](const Expr& x, const Expr& y) { return result.store(rescale(x * y, product_multiplier(ctx))); });
}

void import_prelu(OpContext& ctx) {
  if (!ctx.is_quantized(0))
    return map_pairs(ctx, kFloats, [](const Expr& x, const Expr& slope) { return select(less(x, 0), x * slope, x); });
  const QuantizedResult result(ctx);
  const Multiplier same = to_multiplier(double{ctx.input_quantization(0).scale} / result.scale);
  ctx.set_output(
      0, map_broadcast(ctx, {ctx.input(0), typed_input(ctx, 1, kQuantized)}, [&](const Exprs& q) {
        const Expr x = centred(q[0], ctx.input_quantization(0).zero_point),
                   slope = centred(q[1], ctx.input_quantization(1).zero_point);
        return result.store(select(less(x, 0), rescale(x * slope, product_multiplier(ctx)), rescale(x, same)));
      }));
}

void require_divisors(OpContext& ctx) {
  Value* divisors = ctx.input(1);
  if (!is_integer(divisors->dtype())) return;
  const int32_t nought = ctx.is_quantized(1) ? ctx.input_quantization(1).zero_point : 0;
  ctx.require_all(
      divisors->shape(), [&](const Exprs& i) { return not_equal(load(divisors, i), nought); }, "a divisor is 0");
}

// The dividend is shifted to full precision and multiplied by the divisor's reciprocal.
void import_div(OpContext& ctx) {
  const Activation activation = ctx.options<schema::Div>().activation();
  require_divisors(ctx);
  if (!ctx.is_quantized(0)) {
    return map_pairs(ctx, kReals, [&](const Expr& x, const Expr& y) {
      return apply_activation(ctx, activation, binary(ExprKind::Div, x, y));
    });
  }
  const QuantizedResult result(ctx, activation);
  const Multiplier ratio =
      to_multiplier(ctx.input_quantization(0).scale / (double{ctx.input_quantization(1).scale} * result.scale));
  map_centred_pairs(ctx, [&](const Expr& x, const Expr& y) {
    const Expr dividend = select(less(y, 0), -x, x);
    const Scaled inverse = reciprocal(unary(ExprKind::Abs, y), 31);
    const Expr shift = headroom(maximum(dividend, ~dividend));
    const Expr exponent = inverse.exponent - shift + ratio.exponent;
    const Expr steps = rescale(mul_high(dividend << shift, inverse.fraction), integer(DType::I32, ratio.fraction),
                               minimum(exponent, 0));
    return result.store(select(less(exponent, -31), zero(DType::I32), steps));
  });
}

ImportOp floored(ExprKind kind) {
  return [=](OpContext& ctx) {
    refuse_quantized(ctx);
    require_divisors(ctx);
    map_pairs(ctx, kReals, [&](const Expr& x, const Expr& y) { return binary(kind, x, y); });
  };
}

// The stored numbers are the operands, whatever their scales.
ImportOp plain(ExprKind kind, TypeSet allowed) {
  return [=](OpContext& ctx) {
    map_pairs(ctx, allowed, [&](const Expr& x, const Expr& y) { return binary(kind, x, y); });
  };
}

void import_pow(OpContext& ctx) {
  refuse_quantized(ctx);
  Value* exponents = typed_input(ctx, 1, kReals);
  if (is_float(exponents->dtype())) return map_pairs(ctx, kFloats, real_power);
  ctx.require_all(
      exponents->shape(), [&](const Exprs& i) { return greater_equal(load(exponents, i), 0); },
      "an integer's exponent is negative");
  plain(ExprKind::Pow, kIntegers)(ctx);
}

void import_right_shift(OpContext& ctx) {
  map_pairs(ctx, kIntegers,
            [](const Expr& x, const Expr& count) { return x >> clamp(count, 0, 8 * byte_size(x.dtype()) - 1); });
}

ImportOp comparison(ExprKind kind, bool is_swapped = false) {
  return [=](OpContext& ctx) {
    const auto compare = [&](const Expr& x, const Expr& y) {
      return is_swapped ? binary(kind, y, x) : binary(kind, x, y);
    };
    if (!ctx.is_quantized(0) || byte_size(ctx.input(0)->dtype()) > 1) return map_pairs(ctx, kReals | kBools, compare);
    map_centred_pairs(ctx, [&](const Expr& x, const Expr& y) {
      return compare(rescale(x << 8, to_multiplier(ctx.input_quantization(0).scale)),
                     rescale(y << 8, to_multiplier(ctx.input_quantization(1).scale)));
    });
  };
}

}  // namespace

void add_arithmetic_ops(OpTable& table) {
  table.begin_family("Arithmetic");
  table.add("ADD",
            [](OpContext& ctx) { add_or_subtract(ctx, ExprKind::Add, ctx.options<schema::Add>().activation()); });
  table.add("SUB",
            [](OpContext& ctx) { add_or_subtract(ctx, ExprKind::Sub, ctx.options<schema::Sub>().activation()); });
  table.add("ADD_N", import_add_n);
  table.add("SQUARED_DIFFERENCE", import_squared_difference);
  table.add("MUL", import_mul);
  table.add("DIV", import_div);
  table.add("FLOOR_DIV", floored(ExprKind::FloorDiv), "Not quantised.");
  table.add("FLOOR_MOD", floored(ExprKind::FloorMod), "Not quantised.");
  table.add("POW", import_pow, "Not quantised.");
  table.add("ATAN2", plain(ExprKind::Atan2, kFloats));
  table.add("MAXIMUM", plain(ExprKind::Max, kReals));
  table.add("MINIMUM", plain(ExprKind::Min, kReals));
  table.begin_family("Comparisons and logic");
  table.add("EQUAL", comparison(ExprKind::Equal), "No strings.");
  table.add("NOT_EQUAL", comparison(ExprKind::NotEqual), "No strings.");
  table.add("LESS", comparison(ExprKind::Less));
  table.add("LESS_EQUAL", comparison(ExprKind::LessEqual));
  table.add("GREATER", comparison(ExprKind::Less, true));
  table.add("GREATER_EQUAL", comparison(ExprKind::LessEqual, true));
  table.add("LOGICAL_AND", plain(ExprKind::And, kBools));
  table.add("LOGICAL_OR", plain(ExprKind::Or, kBools));
  table.add("BITWISE_XOR", plain(ExprKind::Xor, kIntegers));
  table.add("RIGHT_SHIFT", import_right_shift);
  table.begin_family("Activations");
  table.add("PRELU", import_prelu);
  table.begin_family("Reductions");
  table.add("CUMSUM", import_cumsum);
}

}  // namespace ingot::tflite

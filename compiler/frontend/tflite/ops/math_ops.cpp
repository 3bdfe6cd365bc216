// Mathematical functions of one element.
#include <cmath>

#include "compiler/frontend/tflite/fixed_point.h"
#include "compiler/frontend/tflite/ops/common.h"
#include "compiler/tensor/shared_ops.h"

namespace ingot::tflite {

using namespace ir;

namespace {

ImportOp real_function(ExprKind kind) {
  return [=](OpContext& ctx) { map_real_function(ctx, [&](const Expr& x) { return unary(kind, x); }); };
}

// For floats and plain integers. A quantised tensor stands for real numbers.
void map_numbers(OpContext& ctx, TypeSet allowed, FunctionRef<Expr(const Expr&)> formula) {
  if (ctx.is_quantized(0)) return map_real_function(ctx, formula);
  ctx.set_output(0, map_elements(ctx.builder(), typed_input(ctx, 0, allowed), formula));
}

ImportOp operation(ExprKind kind, TypeSet allowed) {
  return [=](OpContext& ctx) {
    typed_input(ctx, 0, allowed);
    map_numbers(ctx, allowed, [&](const Expr& x) { return unary(kind, x); });
  };
}

void import_abs(OpContext& ctx) {
  if (!ctx.is_quantized(0)) return operation(ExprKind::Abs, kReals)(ctx);
  const QuantizedResult result(ctx);
  const Multiplier ratio = to_multiplier(double{ctx.input_quantization(0).scale} / result.scale);
  map_centred(ctx, [&](const Expr& x) { return result.store(rescale(unary(ExprKind::Abs, x), ratio)); });
}

void import_rsqrt(OpContext& ctx) {
  if (!ctx.is_quantized(0)) return map_real_function(ctx, [](const Expr& x) { return 1 / unary(ExprKind::Sqrt, x); });
  constexpr int kFractionBits = 20;
  Value* input = ctx.input(0);
  const auto [scale, zero_point] = ctx.input_quantization(0);
  ctx.require_all(
      input->shape(), [&](const Exprs& i) { return greater_equal(centred(load(input, i), zero_point), 0); },
      "an element is negative");
  const QuantizedResult result(ctx);
  const Multiplier ratio = to_multiplier(std::ldexp(1.0 / (std::sqrt(double{scale}) * result.scale), -kFractionBits));
  map_centred(ctx, [&](const Expr& x) {
    const Scaled root = reciprocal_root(x);
    const Expr fixed = rescale(one(DType::I32), root.fraction, root.exponent + kFractionBits);
    return select(equal(x, 0), integer(result.dtype, result.high), result.store(rescale(fixed, ratio)));
  });
}

void import_complex_abs(OpContext& ctx) {
  map_numbers(ctx, kComplex, [](const Expr& z) {
    if (z.dtype() != DType::C64) return unary(ExprKind::Abs, z);
    const Expr x = cast(DType::F64, unary(ExprKind::Real, z)), y = cast(DType::F64, unary(ExprKind::Imag, z));
    return cast(DType::F32, unary(ExprKind::Sqrt, x * x + y * y));
  });
}

void import_bucketize(OpContext& ctx) {
  const auto* listed = ctx.options<schema::Bucketize>().boundaries();
  const auto boundaries = listed ? std::vector<double>(listed->begin(), listed->end()) : std::vector<double>();
  ctx.set_output(0, bucketize(ctx.builder(), typed_input(ctx, 0, kReals), boundaries));
}

}  // namespace

void add_math_ops(OpTable& table) {
  table.begin_family("Arithmetic");
  table.add("EXP", real_function(ExprKind::Exp));
  table.add("LOG", real_function(ExprKind::Log));
  table.add("SQRT", real_function(ExprKind::Sqrt));
  table.add("SIN", real_function(ExprKind::Sin));
  table.add("COS", real_function(ExprKind::Cos));
  table.add("FLOOR", operation(ExprKind::Floor, kReals));
  table.add("CEIL", operation(ExprKind::Ceil, kReals));
  table.add("ROUND", operation(ExprKind::Round, kReals));
  table.add("NEG", operation(ExprKind::Neg, kReals));
  table.add("REAL", operation(ExprKind::Real, kComplex));
  table.add("IMAG", operation(ExprKind::Imag, kComplex));
  table.add("COMPLEX_ABS", import_complex_abs);
  table.add("ABS", import_abs);
  table.add("RSQRT", import_rsqrt);
  table.add("SQUARE", [](OpContext& ctx) { map_numbers(ctx, kReals, [](const Expr& x) { return x * x; }); });
  table.add("SIGN", [](OpContext& ctx) { map_numbers(ctx, kReals, real_sign); });
  table.begin_family("Comparisons and logic");
  table.add("LOGICAL_NOT", operation(ExprKind::Not, kBools));
  table.add("BUCKETIZE", import_bucketize);
}

}  // namespace ingot::tflite

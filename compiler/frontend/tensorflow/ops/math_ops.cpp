// Elementwise arithmetic and mathematical functions.
#include <algorithm>
#include <cmath>

#include "compiler/frontend/tensorflow/ops/common.h"
#include "compiler/frontend/tensorflow/ops/training/broadcast_gradient.h"
#include "compiler/frontend/tensorflow/ops/training/list_arithmetic.h"
#include "compiler/tensor/complex_math.h"
#include "compiler/tensor/formula_ops.h"
#include "compiler/tensor/shared_ops.h"
#include "compiler/tensor/text.h"

namespace ingot::tf {

using namespace ir;
using enum ExprKind;

namespace {

constexpr TypeSet kInexact = kFloats | kComplex;
constexpr TypeSet kSignedReals = kFloats | type_set(DType::I8, DType::I64);

Expr is_zero(const Expr& x) { return equal(x, zero(x.dtype())); }

// A finite complex number over an infinite one is zero, where the textbook formula gives NaN.
Expr divide(const Expr& x, const Expr& y) {
  const Expr quotient = apply(Div, {x, y});
  if (y.dtype() != DType::C64) return quotient;
  return select(equal(magnitude(y), HUGE_VAL) & less(magnitude(x), HUGE_VAL), zero(DType::C64), quotient);
}

Expr reciprocal(const Expr& x) { return divide(one(x.dtype()), x); }

// `value`, but zero wherever `guard` is, whatever infinity or NaN `value` has there.
Expr zero_where_zero(const Expr& guard, const Expr& value) {
  return select(is_zero(guard), zero(value.dtype()), value);
}

Expr sign(const Expr& x) {
  if (x.dtype() == DType::C64) {
    return zero_where_zero(x, make_complex(real_part(x) / magnitude(x), imaginary_part(x) / magnitude(x)));
  }
  return real_sign(x);
}

Expr truncated_quotient(const Expr& x, const Expr& y) {
  const Expr quotient = apply(Div, {x, y});
  if (is_integer(x.dtype())) return quotient;
  return select(less(quotient, 0), unary(Ceil, quotient), unary(Floor, quotient));
}

Expr floored_quotient(const Expr& x, const Expr& y) { return is_integer(x.dtype()) ? x / y : unary(Floor, x / y); }

Expr power(const Expr& x, const Expr& y) {
  if (x.dtype() == DType::C64) {
    return select(is_zero(y), one(x.dtype()), zero_where_zero(x, evaluate(Exp, y * evaluate(Log, x))));
  }
  return real_power(x, y);
}

Expr next_after(const Expr& from, const Expr& towards) {
  const DType bits_type = from.dtype() == DType::F32 ? DType::I32 : DType::I64;
  const Expr away_from_zero = equal(less(from, towards), greater(from, 0));
  const Expr step = select(away_from_zero, one(bits_type), -one(bits_type));
  const Expr tiniest = (bitcast(bits_type, towards) & from_bits(bits_type, lowest_bits(bits_type))) | 1;
  const Expr moved = bitcast(from.dtype(), select(is_zero(from), tiniest, bitcast(bits_type, from) + step));
  const Expr is_ordered = less(from, towards) | less(towards, from);
  return select(is_ordered, moved, select(equal(from, from), towards, from));
}

// A binary op whose second operand, if it holds integers, must be valid wherever it is used.
ImportOp checked_op(TypeSet types, BinaryFormula formula, Expr (*is_valid)(const Expr&), const char* message) {
  return [=, compute = binary_op(types, std::move(formula))](OpContext& ctx) {
    Value* y = typed_input(ctx, 1, types);
    if (is_integer(y->dtype())) {
      const Expr unused = equal(product(ctx.input_shape(0)), 0);
      ctx.require_all(y->shape(), [&](const Exprs& i) { return is_valid(load(y, i)) | unused; }, message);
    }
    compute(ctx);
  };
}

ImportOp division_op(TypeSet types, BinaryFormula formula) {
  return checked_op(
      types, std::move(formula), [](const Expr& y) { return not_equal(y, 0); }, "integer division by zero");
}

ImportOp function_op(TypeSet types, ExprKind function) {
  return unary_op(types, [function](const Expr& x) { return evaluate(function, x); });
}

ImportOp real_function_op(ExprKind function) {
  return [import = function_op(kFloats, function)](OpContext& ctx) {
    if (ctx.input(0)->dtype() == DType::C64) {
      ctx.refuse("this function is not implemented for complex numbers", "write it in terms of Log and Sqrt");
    }
    import(ctx);
  };
}

void import_add(OpContext& ctx) {
  if (ctx.input(0)->dtype() != DType::String) return binary_op(kNumbers, Add)(ctx);
  ctx.set_output(0,
                 map_string_pairs(ctx, "strings_add", typed_inputs(ctx, 0, 2, type_set(DType::String)), DType::String));
}

void import_add_n(OpContext& ctx) {
  if (import_add_variants(ctx)) return;
  const Values terms = typed_inputs(ctx, 0, ctx.input_count(), kNumbers);
  Value* sum = terms[0];
  for (size_t n = 1; n < terms.size(); ++n) {
    const Shape shape = require_same_shape(ctx, sum->shape(), terms[n]->shape(), "the terms");
    sum = ctx.builder().compute(shape, [&](const Exprs& i) { return load(sum, i) + load(terms[n], i); });
  }
  ctx.set_output(0, sum);
}

void import_clip(OpContext& ctx) {
  const Values operands = typed_inputs(ctx, 0, 3, kReals);
  for (Value* bound : {operands[1], operands[2]}) {
    if (bound->rank() > 0) require_same_shape(ctx, operands[0]->shape(), bound->shape(), "a tensor and its bounds");
  }
  // A bound that is NaN is no bound.
  const auto usable = [](const Expr& bound, double none) {
    return is_float(bound.dtype()) ? select(equal(bound, bound), bound, real(bound.dtype(), none)) : bound;
  };
  ctx.set_output(0, map_broadcast(ctx, operands, [&](const Exprs& x) {
                   return maximum(minimum(x[0], usable(x[2], HUGE_VAL)), usable(x[1], -HUGE_VAL));
                 }));
}

void import_bucketize(OpContext& ctx) {
  const auto listed = ctx.node().get<std::vector<double>>("boundaries");
  if (!std::ranges::is_sorted(listed)) ctx.fail("the boundaries must be sorted");
  ctx.set_output(0, bucketize(ctx.builder(), typed_input(ctx, 0, kReals), listed));
}

void import_cross(OpContext& ctx) {
  const Values factors = typed_inputs(ctx, 0, 2, kReals);
  require_min_rank(ctx, factors[0], 1);
  const Shape shape = require_same_shape(ctx, factors[0]->shape(), factors[1]->shape(), "the factors");
  ctx.require(equal(shape.back(), 3), "the last size must be 3, not {}", {shape.back()});
  ctx.set_output(0, ctx.builder().compute(shape, [&](const Exprs& i) {
    const auto turned = [&](int factor, int by) {
      return load(factors[factor], with_axis(i, factors[0]->rank() - 1, (i.back() + by) % 3));
    };
    return turned(0, 1) * turned(1, 2) - turned(0, 2) * turned(1, 1);
  }));
}

void add_functions(OpTable& table) {
  using Named = std::pair<std::string_view, ExprKind>;
  for (auto [name, function] : {Named{"Sqrt", Sqrt},
                                {"Exp", Exp},
                                {"Expm1", Expm1},
                                {"Log", Log},
                                {"Log1p", Log1p},
                                {"Sigmoid", Sigmoid},
                                {"Sin", Sin},
                                {"Cos", Cos},
                                {"Tan", Tan},
                                {"Sinh", Sinh},
                                {"Cosh", Cosh},
                                {"Tanh", Tanh}}) {
    table.add({name}, function_op(kInexact, function));
  }
  for (auto [name, function] :
       {Named{"Asin", Asin}, {"Acos", Acos}, {"Atan", Atan}, {"Asinh", Asinh}, {"Acosh", Acosh}, {"Atanh", Atanh}}) {
    table.add({name}, real_function_op(function), {.limits = "No complex numbers."});
  }
  for (auto [name, function] :
       {Named{"Floor", Floor}, {"Ceil", Ceil}, {"Erf", Erf}, {"Erfc", Erfc}, {"Lgamma", Lgamma}}) {
    table.add({name}, function_op(kFloats, function));
  }
  table.add({"Round", "Rint"},
            unary_op(kReals, [](const Expr& x) { return is_float(x.dtype()) ? unary(Round, x) : x; }),
            {.limits = "Integers are returned unchanged, as by `tf.round`. TensorFlow 2.19's kernel for them gives 0, "
                       "whatever the input."});
  table.add({"Abs"}, function_op(kSignedReals, Abs));
  table.add({"Neg"}, also_unranked(unary_op(kNumbers, [](const Expr& x) { return -x; })));
  table.add({"Sign"}, unary_op(kSignedReals | kComplex, sign));
  table.add({"Square"}, unary_op(kNumbers, [](const Expr& x) { return x * x; }));
  table.add({"Reciprocal", "Inv"}, unary_op(kInexact, reciprocal));
  table.add({"Rsqrt"},
            unary_op(kInexact, [](const Expr& x) { return cast(x.dtype(), reciprocal(evaluate(Sqrt, widen(x)))); }));
}

void add_arithmetic(OpTable& table) {
  using X = const Expr&;
  table.add({"Add", "AddV2"}, import_add);
  table.add({"AddN", "AccumulateNV2"}, import_add_n);
  table.add({"Sub"}, binary_op(kNumbers, Sub));
  table.add({"Mul"}, binary_op(kNumbers, Mul));
  table.add({"Div", "RealDiv"}, division_op(kNumbers, divide));
  table.add({"TruncateDiv"}, division_op(kReals, truncated_quotient));
  table.add({"FloorDiv"}, division_op(kReals, floored_quotient));
  table.add({"Mod", "TruncateMod"}, division_op(kReals, [](X x, X y) { return apply(Rem, {x, y}); }));
  table.add({"FloorMod"}, division_op(kReals, [](X x, X y) { return x % y; }));
  table.add({"Pow"}, checked_op(
                         kSignedReals | kComplex, power, [](X y) { return greater_equal(y, 0); },
                         "an integer cannot be raised to a negative power"));
  table.add({"Maximum"}, binary_op(kReals, Max));
  table.add({"Minimum"}, binary_op(kReals, Min));
  table.add({"Atan2"}, binary_op(kFloats, Atan2));
  table.add({"NextAfter"}, binary_op(type_set(DType::F32, DType::F64), next_after));
  table.add({"SquaredDifference"}, binary_op(kNumbers, [](X x, X y) { return conjugate(x - y) * (x - y); }));
  table.add({"DivNoNan"}, binary_op(kInexact, [](X x, X y) { return zero_where_zero(y, divide(x, y)); }));
  table.add({"MulNoNan"}, binary_op(kInexact, [](X x, X y) { return zero_where_zero(y, x * y); }));
  table.add({"Xdivy"}, binary_op(kInexact, [](X x, X y) { return zero_where_zero(x, divide(x, y)); }));
  table.add({"Xlogy"}, binary_op(kInexact, [](X x, X y) { return zero_where_zero(x, x * evaluate(Log, y)); }));
  table.add({"Xlog1py"}, binary_op(kInexact, [](X x, X y) { return zero_where_zero(x, x * evaluate(Log1p, y)); }));
}

}  // namespace

void add_math_ops(OpTable& table) {
  table.begin_family("Elementwise maths");
  add_functions(table);
  add_arithmetic(table);
  table.add({"ClipByValue"}, import_clip, {"No complex numbers."});
  table.add({"Bucketize"}, import_bucketize);
  table.add({"Cross"}, import_cross);
}

}  // namespace ingot::tf

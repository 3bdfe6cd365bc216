// Elementwise arithmetic, comparisons, logic and casts.
#include <cmath>

#include "compiler/frontend/onnx/ops/common.h"
#include "compiler/tensor/formula_ops.h"
#include "compiler/tensor/shared_ops.h"
#include "compiler/tensor/text.h"

namespace ingot::onnx {

using namespace ir;

using enum ExprKind;

namespace {

using X = const Expr&;

// Of all the inputs, two at a time.
Value* fold_inputs(OpContext& ctx, ExprKind kind) {
  const Values operands = typed_inputs(ctx, 0, ctx.input_count(), kReals);
  Value* total = operands[0];
  for (size_t n = 1; n < operands.size(); ++n)
    total = map_broadcast(ctx, {total, operands[n]}, [&](const Exprs& x) { return apply(kind, x); });
  return total;
}

void import_mean(OpContext& ctx) {
  typed_input(ctx, 0, kFloats);
  ctx.set_output(0, map_elements(ctx.builder(), fold_inputs(ctx, Add), [&](X sum) { return sum / ctx.input_count(); }));
}

void divide(OpContext& ctx, ExprKind kind) {
  Value* y = typed_input(ctx, 1, kReals);
  if (is_integer(y->dtype())) {
    const Expr unused = equal(product(ctx.input_shape(0)), 0);
    ctx.require_all(
        y->shape(), [&](const Exprs& i) { return not_equal(load(y, i), 0) | unused; }, "integer division by zero");
  }
  binary_op(kReals, [&](X x, X divisor) {
    // Rounding down is the same for sizes, and the builder can reason about it.
    const bool is_size = x.dtype() == DType::I64 && x.range().low >= 0 && divisor.range().low >= 0;
    const Expr result = apply(!is_size ? kind : kind == Div ? FloorDiv : FloorMod, {x, divisor});
    if (kind != FloorMod || !is_float(x.dtype())) return result;
    // A remainder of zero has the divisor's sign, like any other.
    return select(less(divisor, 0), -unary(Abs, result), unary(Abs, result));
  })(ctx);
}

// The base and the exponent may differ in type.
void import_pow(OpContext& ctx) {
  const Values operands = {typed_input(ctx, 0, kReals), typed_input(ctx, 1, kReals)};
  const DType dtype = operands[0]->dtype();
  const DType exact = is_float(dtype) ? widened(dtype) : is_float(operands[1]->dtype()) ? DType::F64 : dtype;
  ctx.set_output(0, map_broadcast(ctx, operands, [&](const Exprs& x) {
                   const Expr base = cast(exact, x[0]), exponent = cast(exact, x[1]);
                   if (is_float(exact)) return cast(dtype, real_power(base, exponent));
                   const Expr truncated =
                       select(equal(base * base, 1), select(equal(exponent & 1, 0), one(dtype), base), zero(dtype));
                   return select(less(exponent, 0), truncated, real_power(base, maximum(exponent, 0)));
                 }));
}

void import_clip(OpContext& ctx) {
  Value* x = typed_input(ctx, 0, kReals);
  const auto bound = [&](std::string_view name, int index) {
    if (ctx.has(name)) return real(x->dtype(), ctx.get<double>(name));
    return ctx.has_input(index) ? scalar_input(ctx, index, type_set(x->dtype())) : Expr();
  };
  const Expr low = bound("min", 1), high = bound("max", 2);
  ctx.set_output(0, map_elements(ctx.builder(), x, [&](X element) {
                   const Expr raised = low ? maximum(element, low) : element;
                   return high ? minimum(raised, high) : raised;
                 }));
}

void import_equal(OpContext& ctx) {
  if (ctx.input(0)->dtype() != DType::String) return binary_op(kReals | kBools, Equal)(ctx);
  ctx.set_output(0, map_string_pairs(ctx, "strings_equal", typed_inputs(ctx, 0, 2, kStrings), DType::Bool));
}

void import_where(OpContext& ctx) { import_select(ctx, typed_input(ctx, 0, kBools)); }

void import_is_inf(OpContext& ctx) {
  const Expr above = boolean(ctx.flag("detect_positive", true)), below = boolean(ctx.flag("detect_negative", true));
  unary_op(kFloats, [&](X x) { return (above & equal(x, HUGE_VAL)) | (below & equal(x, -HUGE_VAL)); })(ctx);
}

void import_bit_shift(OpContext& ctx) {
  const bool is_left = ctx.choice("direction", {"LEFT", "RIGHT"}) == "LEFT";
  binary_op(kIntegers, [&](X x, X count) {
    const int bits = 8 * byte_size(x.dtype());
    // A negative count, or one of the whole width or more, shifts every bit out.
    const Expr emptied = is_left || is_unsigned(x.dtype()) ? zero(x.dtype()) : x >> (bits - 1);
    return select(greater_equal(count, 0) & less(count, bits), is_left ? x << count : x >> count, emptied);
  })(ctx);
}

void import_bit_cast(OpContext& ctx) {
  const DType from = typed_input(ctx, 0, kReals | kBools)->dtype(), to = ctx.dtype("to");
  if (to == DType::String || byte_size(to) != byte_size(from)) ctx.fail("the two types must have the same width");
  const bool has_bool = from == DType::Bool || to == DType::Bool;
  unary_op(kReals | kBools, [&](X x) { return has_bool ? cast(to, x) : bitcast(to, x); })(ctx);
}

Value* floats_to_strings(Builder& b, Value* x) {
  constexpr int64_t kDigits = 8;
  Value* text = map_with_kernel(b, "floats_to_strings",
                                {cast_tensor(b, DType::F64, x), ints_constant(b, {'g', 0, 0, kDigits})}, DType::String);
  Value* words = texts_constant(b, {"NaN", "INF", "-INF"});
  return b.compute(x->shape(), [&](const Exprs& i) {
    const Expr number = load(x, i);
    const Expr word = load(words, {cast(DType::I64, greater(number, 0)) + cast(DType::I64, less(number, 0)) * 2});
    return select(is_finite(number), load(text, i), word);
  });
}

void convert(OpContext& ctx, DType dtype) {
  Builder& b = ctx.builder();
  // They concern only the 8-bit floats.
  ctx.ignore({"saturate", "round_mode"});
  Value* x = ctx.input(0);
  if (x->dtype() == dtype) return ctx.set_output(0, x);
  if (dtype == DType::String)
    return ctx.set_output(0, is_float(x->dtype()) ? floats_to_strings(b, x) : to_strings(b, x));
  if (x->dtype() == DType::String) {
    const DType parsed = is_float(dtype) ? widened(dtype) : dtype == DType::U64 ? dtype : DType::I64;
    x = map_with_kernel(b, is_float(dtype) ? "strings_to_floats" : "strings_to_integers", {x}, parsed, Effect::MayFail);
  }
  ctx.set_output(0, cast_tensor(b, dtype, x));
}

void add_functions(OpTable& table) {
  using Named = std::pair<std::string_view, ExprKind>;
  for (const auto& [name, kind] :
       {Named{"Sqrt", Sqrt}, {"Exp", Exp},     {"Expm1", Expm1}, {"Log", Log},   {"Log1p", Log1p},
        {"Erf", Erf},        {"Sin", Sin},     {"Cos", Cos},     {"Tan", Tan},   {"Asin", Asin},
        {"Acos", Acos},      {"Atan", Atan},   {"Sinh", Sinh},   {"Cosh", Cosh}, {"Asinh", Asinh},
        {"Acosh", Acosh},    {"Atanh", Atanh}, {"Floor", Floor}, {"Ceil", Ceil}, {"Round", Round}}) {
    table.add({name}, unary_op(kFloats, [function = kind](X x) { return unary(function, x); }));
  }
  table.add({"Abs"}, unary_op(kReals, [](X x) { return is_unsigned(x.dtype()) ? x : unary(Abs, x); }));
  table.add({"Neg"}, unary_op(kReals, [](X x) { return -x; }));
  table.add({"Sign"}, unary_op(kReals, real_sign));
  table.add({"Reciprocal"}, unary_op(kFloats, [](X x) { return 1 / x; }));
}

void add_logic(OpTable& table) {
  table.begin_family("Comparisons and logic", {.is_elementwise = true});
  table.add({"Equal"}, import_equal);
  table.add({"Less"}, binary_op(kReals, Less));
  table.add({"LessOrEqual"}, binary_op(kReals, LessEqual));
  table.add({"Greater"}, binary_op(kReals, [](X x, X y) { return greater(x, y); }));
  table.add({"GreaterOrEqual"}, binary_op(kReals, [](X x, X y) { return greater_equal(x, y); }));
  table.add({"IsNaN"}, unary_op(kFloats, [](X x) { return not_equal(x, x); }));
  table.add({"IsInf"}, import_is_inf);
  table.add({"Where"}, import_where);
  for (const auto& [prefix, types] : {std::pair<std::string, TypeSet>{"", kBools}, {"Bitwise", kIntegers}}) {
    table.add({prefix + "And"}, binary_op(types, And));
    table.add({prefix + "Or"}, binary_op(types, Or));
    table.add({prefix + "Xor"}, binary_op(types, Xor));
    table.add({prefix + "Not"}, unary_op(types, [](X x) { return ~x; }));
  }
  table.add({"BitShift"}, import_bit_shift);
}

}  // namespace

void add_math_ops(OpTable& table) {
  table.begin_family("Elementwise maths", {.is_elementwise = true});
  add_functions(table);
  table.add({"Add"}, binary_op(kReals, Add));
  table.add({"Sub"}, binary_op(kReals, Sub));
  table.add({"Mul"}, binary_op(kReals, Mul));
  table.add({"Div"}, [](OpContext& ctx) { divide(ctx, Div); });
  table.add({"Mod"}, [](OpContext& ctx) { divide(ctx, ctx.flag("fmod") ? Rem : FloorMod); });
  table.add({"Pow"}, import_pow);
  table.add({"Sum"}, [](OpContext& ctx) { ctx.set_output(0, fold_inputs(ctx, Add)); });
  table.add({"Max"}, [](OpContext& ctx) { ctx.set_output(0, fold_inputs(ctx, Max)); });
  table.add({"Min"}, [](OpContext& ctx) { ctx.set_output(0, fold_inputs(ctx, Min)); });
  table.add({"Mean"}, import_mean);
  table.add({"Clip"}, import_clip);
  table.add({"Cast"}, [](OpContext& ctx) { convert(ctx, ctx.dtype("to")); });
  table.add({"CastLike"}, [](OpContext& ctx) { convert(ctx, ctx.input(1)->dtype()); });
  table.add({"BitCast"}, import_bit_cast);
  add_logic(table);
}

}  // namespace ingot::onnx

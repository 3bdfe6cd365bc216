// Comparisons, logic, operations on bits, and selection.
#include <cmath>

#include "compiler/frontend/tensorflow/ops/common.h"
#include "compiler/tensor/complex_math.h"
#include "compiler/tensor/formula_ops.h"
#include "compiler/tensor/shared_ops.h"
#include "compiler/tensor/text.h"

namespace ingot::tf {

using namespace ir;
using enum ExprKind;

namespace {

bool never_broadcast(const Shape& a, const Shape& b) {
  for (size_t back = 1; back <= a.size() && back <= b.size(); ++back) {
    const Expr &x = a[a.size() - back], &y = b[b.size() - back];
    if ((equal(x, y) | equal(x, 1) | equal(y, 1)).is_false()) return true;
  }
  return false;
}

void import_equality(OpContext& ctx, ExprKind kind) {
  Builder& b = ctx.builder();
  if (!ctx.node().get("incompatible_shape_error", true) && never_broadcast(ctx.input_shape(0), ctx.input_shape(1))) {
    return ctx.set_output(0, b.scalar(boolean(kind == NotEqual)));
  }
  if (ctx.input(0)->dtype() != DType::String) return binary_op(kNumbers | kBools, kind)(ctx);
  Value* same = map_string_pairs(ctx, "strings_equal", typed_inputs(ctx, 0, 2, type_set(DType::String)), DType::Bool);
  ctx.set_output(0, kind == Equal ? same : map_elements(b, same, [](const Expr& x) { return ~x; }));
}

void import_approximate_equal(OpContext& ctx) {
  const Values operands = typed_inputs(ctx, 0, 2, kFloats);
  require_same_shape(ctx, operands[0]->shape(), operands[1]->shape(), "the operands");
  const double tolerance = ctx.node().get("tolerance", double{1e-5f});
  ctx.set_output(
      0, map_broadcast(ctx, operands, [&](const Exprs& x) { return less_equal(magnitude(x[0] - x[1]), tolerance); }));
}

ImportOp shift_op(ExprKind kind) {
  return binary_op(kIntegers, [kind](const Expr& x, const Expr& count) {
    return apply(kind, {x, clamp(count, 0, byte_size(x.dtype()) * 8 - 1)});
  });
}

// The condition is a scalar, a vector that picks rows, or of the operands' shape.
void import_select(OpContext& ctx) {
  Value* condition = typed_input(ctx, 0, kBools);
  const Values sides = typed_inputs(ctx, 1, 2, kAllTypes);
  Shape shape = require_same_shape(ctx, sides[0]->shape(), sides[1]->shape(), "the two choices");
  if (condition->rank() == 1 && shape.size() > 1) {
    shape[0] = ctx.require_equal(condition->size(0), shape[0], "the condition's length and the number of rows");
  } else if (condition->rank() > 0) {
    shape = require_same_shape(ctx, condition->shape(), shape, "the condition and the choices");
  }
  ctx.set_output(0, ctx.builder().compute(shape, [&](const Exprs& i) {
    return select(load(condition, axes_between(i, 0, condition->rank())), load(sides[0], i), load(sides[1], i));
  }));
}

void import_select_v2(OpContext& ctx) { tensor::import_select(ctx, typed_input(ctx, 0, kBools)); }

void import_check_numerics(OpContext& ctx) {
  Value* x = typed_input(ctx, 0, kFloats);
  const std::string message = literal_message(ctx.node().get<std::string>("message", ""));
  ctx.require_all(
      x->shape(), [&](const Exprs& i) { return is_finite(load(x, i)); },
      message + ": the tensor has NaN or infinite values");
  ctx.set_output(0, x);
}

}  // namespace

void add_logic_ops(OpTable& table) {
  using X = const Expr&;
  table.begin_family("Comparisons, logic and bits");
  const OpNotes equality = {
      .limits = "Free sizes that do not broadcast fail the call, even without `incompatible_shape_error`."};
  table.add({"Equal"}, [](OpContext& ctx) { import_equality(ctx, Equal); }, equality);
  table.add({"NotEqual"}, [](OpContext& ctx) { import_equality(ctx, NotEqual); }, equality);
  table.add({"ApproximateEqual"}, import_approximate_equal);
  table.add({"Less"}, binary_op(kReals, Less));
  table.add({"LessEqual"}, binary_op(kReals, LessEqual));
  table.add({"Greater"}, binary_op(kReals, [](X x, X y) { return greater(x, y); }));
  table.add({"GreaterEqual"}, binary_op(kReals, [](X x, X y) { return greater_equal(x, y); }));
  table.add({"IsNan"}, unary_op(kFloats, [](X x) { return not_equal(x, x); }));
  table.add({"IsInf"}, unary_op(kFloats, [](X x) { return equal(unary(Abs, x), HUGE_VAL); }));
  table.add({"IsFinite"}, unary_op(kFloats, is_finite));
  table.add({"CheckNumerics", "CheckNumericsV2"}, import_check_numerics);
  table.add({"Select"}, import_select);
  table.add({"SelectV2"}, import_select_v2);

  table.add({"LogicalAnd"}, binary_op(kBools, And));
  table.add({"LogicalOr"}, binary_op(kBools, Or));
  table.add({"LogicalNot"}, unary_op(kBools, [](X x) { return ~x; }));
  table.add({"BitwiseAnd"}, binary_op(kIntegers, And));
  table.add({"BitwiseOr"}, binary_op(kIntegers, Or));
  table.add({"BitwiseXor"}, binary_op(kIntegers, Xor));
  table.add({"Invert"}, unary_op(kIntegers, [](X x) { return ~x; }));
  table.add({"PopulationCount"}, unary_op(kIntegers, [](X x) { return cast(DType::U8, unary(PopCount, x)); }));
  table.add({"LeftShift"}, shift_op(ShiftLeft));
  table.add({"RightShift"}, shift_op(ShiftRight));
}

}  // namespace ingot::tf

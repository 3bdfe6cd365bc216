#include "compiler/lowering/schedule/vector_forms.h"

#include <algorithm>

#include "compiler/ir/polynomial.h"
#include "compiler/ir/range.h"
#include "compiler/ir/scalar.h"

namespace ingot::lowering {
namespace {

// An i64 that moves by a fixed step, and whose lanes can be i32 for the use that `user` makes of it.
bool is_ramp(const Expr& user, const Expr& position, const Expr& axis) {
  const bool wraps = user.dtype() == DType::I32 || user.dtype() == DType::U32;
  return position.dtype() == DType::I64 && (wraps || fits(position.range(), DType::I32)) &&
         stride_along(position, axis);
}

}  // namespace

Expr stride_along(const Expr& expr, const Expr& axis) {
  const std::optional<Linear> linear = split_linear(expr, axis);
  return linear && !uses_axis(linear->slope, axis) && !uses_axis(linear->rest, axis) ? linear->slope : Expr();
}

Expr offset_of(const Expr& read) { return flatten_index(read.args(), read.value()->shape()); }

bool has_vector_form(const Expr& expr) {
  const Exprs& args = expr.args();
  if (!is_vector_type(expr.dtype()) ||
      !std::all_of(args.begin(), args.end(), [](const Expr& arg) { return is_vector_type(arg.dtype()); })) {
    return false;
  }
  switch (expr.kind()) {
    case ExprKind::PopCount:
    case ExprKind::MulHigh:
    case ExprKind::RoundShift:
    case ExprKind::FloorDiv:
    case ExprKind::FloorMod:
    case ExprKind::Pow: return false;
    case ExprKind::Rem:
    case ExprKind::Div: return expr.dtype() == DType::F32;
    default: return !is_math_function(expr.kind()) || has_vector_math(expr.kind());
  }
}

bool works_on_ramps(const Expr& expr, const Expr& axis) {
  if (!(expr.is(ExprKind::Cast) && is_vector_type(expr.dtype())) && !is_comparison(expr.kind())) return false;
  return std::all_of(expr.args().begin(), expr.args().end(), [&](const Expr& arg) { return is_ramp(expr, arg, axis); });
}

bool is_widening_load(const Expr& expr, const Expr& axis) {
  if (!expr.is(ExprKind::Cast) || expr.dtype() != DType::F32 || !expr.arg(0).is(ExprKind::Load)) return false;
  const DType from = expr.arg(0).dtype();
  return (from == DType::F16 || from == DType::I8) && stride_along(offset_of(expr.arg(0)), axis).is_one();
}

bool is_convex(const Expr& condition, const Expr& axis) {
  const Exprs tests = flatten(condition, ExprKind::And);
  return std::all_of(tests.begin(), tests.end(), [&](const Expr& test) {
    if (!contains(test, axis)) return true;
    return (test.is(ExprKind::Less) || test.is(ExprKind::LessEqual)) && test.arg(0).dtype() == DType::I64 &&
           stride_along(test.arg(0), axis) && stride_along(test.arg(1), axis);
  });
}

bool is_zero_or_one(const Expr& stride) { return stride && stride.range().low >= 0 && stride.range().high <= 1; }

bool suits_vectors(const Exprs& exprs, const Expr& axis) {
  // About how many instructions vectors save over scalars.
  int gain = 1;
  visit(exprs, [&](const Expr& expr) {
    if (!uses_axis(expr, axis)) return false;
    if (works_on_ramps(expr, axis) || is_widening_load(expr, axis)) return false;
    if (expr.is(ExprKind::When) && is_convex(expr.arg(0), axis)) {
      gain += suits_vectors({expr.arg(1), expr.arg(2)}, axis) ? 1 : -3;
      return false;
    }
    if (expr.is(ExprKind::Load)) {
      gain += expr.dtype() != DType::Bool && is_zero_or_one(stride_along(offset_of(expr), axis)) ? 1 : -2;
      return false;
    }
    const bool is_vector =
        expr.is(ExprKind::Reduce) ? is_vector_type(expr.dtype()) : !expr.is(ExprKind::When) && has_vector_form(expr);
    gain += !is_vector                                          ? -4
            : has_vector_math(expr.kind())                      ? 12
            : expr.is(ExprKind::Div) || expr.is(ExprKind::Sqrt) ? 3
                                                                : 1;
    return is_vector;
  });
  return gain > 0;
}

bool stores_vectors(const KernelBody& body, const Expr& axis) {
  for (const Store& store : body.stores) {
    const DType dtype = store.element.dtype();
    if (!is_vector_type(dtype) || dtype == DType::Bool || !stride_along(store.offset, axis).is_one()) return false;
  }
  return !contains(body.condition, axis);
}

}  // namespace ingot::lowering

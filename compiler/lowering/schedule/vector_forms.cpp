#include "compiler/lowering/schedule/vector_forms.h"

#include <algorithm>

#include "compiler/ir/polynomial.h"
#include "compiler/ir/range.h"
#include "compiler/ir/reductions.h"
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

bool has_vector_form(const Expr& expr) {
  const Exprs& args = expr.args();
  if (!is_vector_type(expr.dtype()) ||
      !std::all_of(args.begin(), args.end(), [](const Expr& arg) { return is_vector_type(arg.dtype()); })) {
    return false;
  }
  switch (expr.kind()) {
    case ExprKind::PopCount:
    case ExprKind::FloorDiv:
    case ExprKind::FloorMod: return false;
    // The instructions saturate the square of the least number.
    case ExprKind::MulHigh: return args[0].range().low > INT32_MIN || args[1].range().low > INT32_MIN;
    case ExprKind::Pow:
    case ExprKind::Rem:
    case ExprKind::Div: return expr.dtype() == DType::F32;
    default: return !is_math_function(expr.kind()) || has_vector_math(expr.kind());
  }
}

bool works_on_ramps(const Expr& expr, const Expr& axis) {
  const bool is_cast = expr.is(ExprKind::Cast) && is_vector_type(expr.dtype()) && byte_size(expr.dtype()) == 4;
  if (!is_cast && !is_comparison(expr.kind())) return false;
  return std::all_of(expr.args().begin(), expr.args().end(), [&](const Expr& arg) { return is_ramp(expr, arg, axis); });
}

bool is_widening_load(const Expr& expr, const Expr& axis) {
  if (!expr.is(ExprKind::Cast) || expr.dtype() != DType::F32 || !expr.arg(0).is(ExprKind::Load)) return false;
  const DType from = expr.arg(0).dtype();
  return (is_half(from) || from == DType::I8) && stride_along(offset_of(expr.arg(0)), axis).is_one();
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

int lane_bytes_needed(const Exprs& exprs, const Expr& axis) {
  int bytes = 1;
  for (const Expr& expr : exprs) {
    const bool is_guard = expr.is(ExprKind::When) && !uses_axis(expr.arg(0), axis);
    const bool is_extreme = expr.is(ExprKind::Reduce) && reducer_of(expr) >= Reducer::Min &&
                            !std::ranges::any_of(reduced_axes(expr), [](const Expr& k) { return k.index_mask() != 0; });
    const bool is_lanewise =
        expr.is(ExprKind::Min) || expr.is(ExprKind::Max) || expr.is(ExprKind::Xor) || expr.is(ExprKind::Cast);
    if (!is_integer(expr.dtype()) || byte_size(expr.dtype()) > 2) return 4;
    bytes = std::max(bytes, byte_size(expr.dtype()));
    if (!uses_axis(expr, axis) || (expr.is(ExprKind::Load) && stride_along(offset_of(expr), axis).is_one())) continue;
    if (!is_guard && !is_extreme && !is_lanewise) return 4;
    const Exprs operands = is_guard ? axes_from(expr.args(), 1) : is_extreme ? Exprs{expr.arg(0)} : expr.args();
    // Shared operands would be visited again and again.
    constexpr int kMostWeight = 500;
    bytes = std::max(bytes, expr.weight() > kMostWeight ? 4 : lane_bytes_needed(operands, axis));
  }
  return bytes;
}

bool has_short_epilogue(const KernelBody& body, int most_operations, int lanes) {
  int operations = 0;
  for (const Expr& element : body.elements()) {
    visit({element}, [&](const Expr& expr) {
      if (expr.is(ExprKind::Load) || expr.is(ExprKind::Reduce) || expr.is_uniform()) return false;
      const bool is_cheap =
          (lanes == 1 || has_vector_form(expr)) && !is_math_function(expr.kind()) && !expr.is(ExprKind::Pow);
      // A scalar's changes of width mostly cost nothing.
      operations += !is_cheap ? most_operations + 1 : lanes == 1 && expr.is(ExprKind::Cast) ? 0 : 1;
      return true;
    });
  }
  return operations <= most_operations;
}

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

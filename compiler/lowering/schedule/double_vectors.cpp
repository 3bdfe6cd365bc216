#include "compiler/lowering/schedule/double_vectors.h"

#include <algorithm>

#include "compiler/lowering/schedule/vector_forms.h"

namespace ingot::lowering {
namespace {

int lanes_of(const Kernel& kernel, const Cpu& cpu) {
  const bool has_vectors = cpu.architecture == Architecture::X86_64 || cpu.architecture == Architecture::Aarch64;
  const bool has_columns = !kernel.domain.empty() && kernel.domain.back().range().high > 1;
  return has_vectors && has_columns && !kernel.is_ordered ? cpu.lanes(byte_size(DType::F64)) : 1;
}

}  // namespace

bool has_double_form(const Expr& expr) {
  using enum ExprKind;
  if (expr.dtype() != DType::F64) return false;
  // Between two variables, these would test for NaN.
  if (expr.is(Min) || expr.is(Max)) return expr.arg(1).is_constant() && equal(expr.arg(1), expr.arg(1)).is_true();
  return expr.is(Add) || expr.is(Sub) || expr.is(Mul) || expr.is(Div) || expr.is(Neg);
}

int lanes_for_double_sums(const Kernel& kernel, const Cpu& cpu) {
  const int lanes = lanes_of(kernel, cpu);
  const auto is_plain = [&](const Expr& factor) {
    return factor.is(ExprKind::Load) || !uses_axis(factor, kernel.column());
  };
  const auto suits = [&](const Expr& sum) {
    return sum.dtype() == DType::F64 && sum.arg(0).is(ExprKind::Mul) &&
           std::ranges::all_of(sum.arg(0).args(), is_plain);
  };
  return lanes > 1 && std::ranges::all_of(kernel.reductions(), suits) ? lanes : 1;
}

int lanes_for_double_body(const Kernel& kernel, const Cpu& cpu) {
  const int lanes = lanes_of(kernel, cpu);
  if (lanes == 1) return 1;
  const Expr column = kernel.column();
  bool suits = !uses_axis(kernel.body.condition, column);
  for (const Store& store : kernel.body.stores)
    suits &= store.element.dtype() == DType::F64 && stride_along(store.offset, column) == Expr(1);
  visit(kernel.body.elements(), [&](const Expr& expr) {
    if (!uses_axis(expr, column) || expr.is(ExprKind::Reduce)) return false;
    const bool is_load = expr.is(ExprKind::Load);
    suits &= is_load ? is_zero_or_one(stride_along(offset_of(expr), column)) : has_double_form(expr);
    return !is_load;
  });
  return suits ? lanes : 1;
}

}  // namespace ingot::lowering

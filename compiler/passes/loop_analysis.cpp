#include "compiler/passes/loop_analysis.h"

#include <algorithm>

#include "compiler/ir/range.h"
#include "compiler/ir/walk.h"

namespace ingot::passes {

using namespace ir;

bool has_loops(const Function& function) {
  return any_op(function.body, [](const Op& op) { return op.kind == OpKind::While; });
}

ValueSet values_inside(const Op& loop) {
  ValueSet inside(loop.arguments.begin(), loop.arguments.end());
  for (const Region& region : loop.regions) {
    for_each_op(region, [&](const Op& op) {
      inside.insert(op.results.begin(), op.results.end());
      inside.insert(op.arguments.begin(), op.arguments.end());
    });
  }
  return inside;
}

ValueSet overwritten_values(const Function& function) {
  ValueSet overwritten;
  for_each_op(function.body, [&](const Op& op) {
    if (op.kind != OpKind::Update && op.kind != OpKind::Resize && op.kind != OpKind::While) return;
    for (const Value* operand : op.operands) {
      if (operand->rank() > 0 && !operand->constant) overwritten.insert(operand);
    }
  });
  return overwritten;
}

bool mentions_any(const Exprs& exprs, const ValueSet& values) {
  return mentions(exprs, [&](const Value* value) { return values.contains(value); });
}

bool is_counter(const Op& loop, size_t index) {
  Value* argument = loop.arguments[index];
  Value* next = loop.regions[1].yields[index];
  return next && argument->rank() == 0 && is_signed(argument->dtype()) && is_made_by(next, OpKind::Compute) &&
         formula_of(next) == load(argument) + 1;
}

Exprs counter_limits(const Expr& condition, Value* counter, const ValueSet& inside) {
  Exprs limits;
  for (const Expr& conjunct : implied_by(condition)) {
    const bool is_strict = conjunct.is(ExprKind::Less);
    if (!is_strict && !conjunct.is(ExprKind::LessEqual)) continue;
    const Expr& limit = conjunct.arg(1);
    if (conjunct.arg(0) != cast(DType::I64, load(counter)) || mentions_any({limit}, inside)) continue;
    if (is_strict || is_bounded(limit.range())) limits.push_back(is_strict ? limit : limit + 1);
  }
  return limits;
}

namespace {

bool is_guarded_by(const Expr& load, const Exprs& guards) {
  for (int axis = 0; axis < load.value()->rank(); ++axis) {
    for (const Expr& needed : flatten(in_range(load.arg(axis), load.value()->size(axis)), ExprKind::And)) {
      if (!needed.is_true() && std::find(guards.begin(), guards.end(), needed) == guards.end()) return false;
    }
  }
  return true;
}

}  // namespace

bool is_safe_anywhere(const Exprs& formulas) {
  bool is_safe = true;
  visit(formulas, [&](const Expr& expr) {
    if (expr.is(ExprKind::When) && expr.arg(1).is(ExprKind::Load)) {
      is_safe &= is_guarded_by(expr.arg(1), flatten(expr.arg(0), ExprKind::And)) &&
                 is_safe_anywhere(expr.arg(1).args()) && is_safe_anywhere({expr.arg(0), expr.arg(2)});
      return false;
    }
    if (expr.is(ExprKind::Load)) is_safe &= is_guarded_by(expr, {});
    return is_safe;
  });
  return is_safe;
}

}  // namespace ingot::passes

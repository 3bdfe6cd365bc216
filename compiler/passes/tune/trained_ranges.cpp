#include "compiler/passes/tune/trained_ranges.h"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>

#include "compiler/ir/reductions.h"
#include "compiler/ir/walk.h"
#include "compiler/passes/tune/float_layers.h"

namespace ingot::passes {

using namespace ir;

namespace {

using Ranges = std::unordered_map<const Value*, Quantization>;

double number_of(const Expr& expr) { return expr.is_constant() ? bits_to_double(expr.dtype(), expr.bits()) : NAN; }

// Whether it is that operator, with a constant on the right.
bool is_with_constant(const Expr& expr, ExprKind kind) { return expr.is(kind) && expr.arg(1).is_constant(); }

bool is_clamp(const Expr& expr) {
  using enum ExprKind;
  return (is_with_constant(expr, Min) && is_with_constant(expr.arg(0), Max)) ||
         (is_with_constant(expr, Max) && is_with_constant(expr.arg(0), Min));
}

// Looks through arithmetic with constants. Null if no clamp is there.
Expr clamp_under(Expr expr) {
  using enum ExprKind;
  while (!is_clamp(expr)) {
    const auto is_step = [&](ExprKind kind) { return is_with_constant(expr, kind); };
    if (std::ranges::none_of(std::array{Add, Sub, Mul, Div, Max}, is_step)) return {};
    expr = Expr(expr.arg(0));
  }
  return expr;
}

std::optional<Quantization> levels_of(const Value* tensor, const Ranges& known) {
  const auto found = known.find(reshaped_from(tensor));
  return found == known.end() ? std::nullopt : std::optional(found->second);
}

std::optional<Quantization> levels_of(const Expr& formula, const Ranges& known) {
  if (formula.is(ExprKind::Load)) return levels_of(formula.value(), known);
  if (formula.is(ExprKind::Reduce) && reducer_of(formula) >= Reducer::Min && pooled_read(formula))
    return levels_of(pooled_read(formula), known);
  // Padding is zero, which is a level, or else is what a pool ignores.
  if (formula.is(ExprKind::When) && (number_of(formula.arg(2)) == 0 || std::abs(number_of(formula.arg(2))) >= FLT_MAX))
    return levels_of(formula.arg(1), known);
  if (is_with_constant(formula, ExprKind::Max) && number_of(formula.arg(1)) <= 0)
    return levels_of(formula.arg(0), known);
  const std::optional<FakeQuantization> fake = match_fake_quantization(formula);
  return fake ? std::optional(fake->levels) : std::nullopt;
}

void note_kernel(const Op& op, Ranges& known) {
  for (const Value* result : op.results) {
    if (const auto levels = levels_of(formula_of(result), known)) known.emplace(result, *levels);
    const std::optional<FakeQuantization> fake = match_fake_quantization(formula_of(result));
    const Expr source = fake ? fake->clamped.arg(0).arg(0) : Expr();
    if (source && source.is(ExprKind::Load) && !reshaped_from(source.value())->op)
      known.emplace(reshaped_from(source.value()), fake->levels);
  }
}

}  // namespace

std::optional<FakeQuantization> match_fake_quantization(const Expr& formula) {
  if (formula.dtype() != DType::F32 || !is_with_constant(formula, ExprKind::Mul)) return {};
  const Expr& level = formula.arg(0);
  const Expr clamped = level.is(ExprKind::Floor) || level.is(ExprKind::Round) ? clamp_under(level.arg(0)) : Expr();
  if (!clamped) return {};
  const double step = number_of(formula.arg(1));
  std::array ends = {clamped.arg(1), clamped.arg(0).arg(1)};
  if (clamped.is(ExprKind::Min)) std::swap(ends[0], ends[1]);
  const double lowest = number_of(replace(level, clamped, ends[0])),
               highest = number_of(replace(level, clamped, ends[1]));
  // Rounding must leave both ends where they are.
  constexpr double kSlack = 0.01;
  const bool keeps_ends =
      std::abs(number_of(ends[0]) / step - lowest) < kSlack && std::abs(number_of(ends[1]) / step - highest) < kSlack;
  if (!keeps_ends || step <= 0 || lowest > 0 || highest < 0 || highest - lowest > UINT8_MAX) return {};
  return FakeQuantization{clamped, {static_cast<float>(step), static_cast<int32_t>(INT8_MIN - lowest)}};
}

Ranges trained_ranges(const Program& program) {
  Ranges known;
  for (const Function& function : program.functions) {
    for_each_op(function.body, [&](const Op& op) {
      if (op.kind == OpKind::Compute) note_kernel(op, known);
      const auto levels = op.kind == OpKind::Concat ? levels_of(op.operands[0], known) : std::nullopt;
      const auto has_them = [&](const Value* piece) { return levels_of(piece, known) == levels; };
      if (levels && std::ranges::all_of(op.operands, has_them)) known.emplace(op.result(), *levels);
    });
  }
  return known;
}

}  // namespace ingot::passes

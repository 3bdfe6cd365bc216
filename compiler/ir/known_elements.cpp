#include "compiler/ir/known_elements.h"

#include <algorithm>

#include "compiler/ir/reductions.h"
#include "compiler/ir/walk.h"

namespace ingot::ir {
namespace {

constexpr int64_t kMaxKnownElements = 32;
constexpr int kMaxKnownWeight = 120;

bool is_worth_knowing(const Expr& element) {
  return element && element.is_uniform() && element.weight() <= kMaxKnownWeight;
}

bool has_known_elements(const Value* value) { return value->constant || !value->known_elements.empty(); }

Expr element_at(const Op& op, const Value* result, int64_t position) {
  Exprs at = unflatten_index(position, result->shape());
  if (op.kind == OpKind::Compute) return substitute(formula_of(result), at);
  for (Value* piece : op.operands) {
    if (!static_shape(piece->shape())) break;
    if (op.kind == OpKind::Reshape) return load(piece, unflatten_index(position, piece->shape()));
    if (less(at[op.number], piece->size(op.number)).is_true()) return load(piece, at);
    at[op.number] = at[op.number] - piece->size(op.number);
  }
  return {};
}

// Carries out an update step by step. Empty unless each step's position is a constant.
Exprs elements_after(const Op& update, int64_t count) {
  const Shape& shape = update.result()->shape();
  const std::optional<Ints> domain = static_shape(update.domain);
  if (!domain || element_count(*domain) > kMaxKnownElements || !is_integer(update.result()->dtype())) return {};
  Exprs elements;
  for (int64_t i = 0; i < count; ++i) elements.push_back(load(update.operands[0], unflatten_index(i, shape)));
  const auto place_of = [&](const Exprs& position) { return flatten_index(position, shape).as_int().value_or(-1); };
  for (int64_t step = 0; step < element_count(*domain); ++step) {
    const Exprs at = unflatten_index(step, update.domain);
    const Expr condition = substitute(update.condition, at);
    if (condition.is_false()) continue;
    Exprs write;
    for (const Expr& expr : update.exprs) write.push_back(substitute(expr, at));
    const int64_t place = place_of(axes_from(write, 1));
    if (!condition.is_true() || place < 0 || place >= count) return {};
    const Expr element = transform(write[0], [&](const Expr& read, auto) {
      const int64_t from = read.is(ExprKind::Load) && read.value() == update.result() ? place_of(read.args()) : -1;
      return from >= 0 && from < count ? elements[from] : Expr();
    });
    if (!is_worth_knowing(element) || mentions({element}, [&](const Value* v) { return v == update.result(); }))
      return {};
    elements[place] = element;
  }
  return elements;
}

}  // namespace

void find_known_elements(const Op& op, Value* result) {
  const std::optional<Ints> shape = static_shape(result->shape());
  if (!shape || element_count(*shape) > kMaxKnownElements) return;
  if (op.kind == OpKind::Compute) {
    const Expr& formula = formula_of(result);
    const auto is_unknown = [](const Value* value) { return value->rank() > 0 && !has_known_elements(value); };
    if (formula.has_reduce() && !is_integer(formula.dtype()) && formula.dtype() != DType::Bool) return;
    for (const Expr& read : collect({formula}, ExprKind::Load)) {
      if (is_unknown(read.value())) return;
    }
  } else if (op.kind == OpKind::Update) {
    Exprs elements = elements_after(op, element_count(*shape));
    if (std::all_of(elements.begin(), elements.end(), is_worth_knowing)) result->known_elements = std::move(elements);
    return;
  } else if (op.kind != OpKind::Reshape && op.kind != OpKind::Concat) {
    return;
  }
  Exprs known(element_count(*shape));
  bool any = false;
  for (size_t i = 0; i < known.size(); ++i) {
    const Expr element = element_at(op, result, static_cast<int64_t>(i));
    if (!is_worth_knowing(element)) continue;
    known[i] = element;
    any = true;
  }
  if (any) result->known_elements = std::move(known);
}

std::optional<Array> known_constant(const Value* value) {
  const Exprs& known = value->known_elements;
  if (known.empty() || !std::all_of(known.begin(), known.end(), [](const Expr& e) { return e && e.is_constant(); })) {
    return std::nullopt;
  }
  Array array(value->dtype(), *static_shape(value->shape()));
  for (int64_t i = 0; i < array.size(); ++i) array.set_bits(i, known[i].bits());
  return array;
}

Expr unroll_known_reductions(const Expr& root) {
  if (!root.has_reduce()) return root;
  return transform(root, [](const Expr& expr, auto) -> Expr {
    if (!expr.is(ExprKind::Reduce)) return {};
    const int64_t count = expr.arg(1).arg(0).as_int().value_or(INT64_MAX);
    if (expr.args().size() != 2 || count > kMaxKnownElements || is_float(expr.dtype()) || expr.index_mask() != 0) {
      return expr;
    }
    const auto reducer = reducer_of(expr);
    Expr total = reducer_identity(reducer, expr.dtype());
    for (int64_t k = 0; k < count && total.is_uniform(); ++k) {
      total = combine(reducer, total, replace(expr.arg(0), expr.arg(1), k));
    }
    return total.is_uniform() ? total : expr;
  });
}

}  // namespace ingot::ir

// Checks, and what the builder learns from them.
#include <algorithm>

#include "compiler/ir/builder_scopes.h"
#include "compiler/ir/named_sizes.h"
#include "compiler/ir/polynomial.h"
#include "compiler/support/error.h"

namespace ingot::ir {
namespace {

// Of two equal expressions the older one is kept, since it is valid in more places.
std::pair<uint64_t, int> age(const Expr& expr) {
  uint64_t newest = 0;
  visit({expr}, [&](const Expr& part) {
    if (part.value()) newest = std::max(newest, part.value()->id * 64 + part.bits());
    return true;
  });
  return {newest, expr.weight()};
}

// Far enough from the ends of i64 that a few can be added.
bool is_moderate(const Expr& x) {
  constexpr int64_t kLimit = int64_t{1} << 60;
  return x.dtype() == DType::I64 && x.range().low > -kLimit && x.range().high < kLimit;
}

void note_inequality(ExprMap<int64_t>& lower_bounds, const Expr& fact) {
  if (!fact.is(ExprKind::Less) && !fact.is(ExprKind::LessEqual)) return;
  if (!is_moderate(fact.arg(0)) || !is_moderate(fact.arg(1))) return;
  const Expr low = fact.arg(0) + int{fact.is(ExprKind::Less)};
  const Expr& high = fact.arg(1);
  for (const Expr& gap : {high - low, high - low.range().low, high.range().high - low}) {
    const int64_t bound = -constant_term(gap);
    int64_t& known = lower_bounds.try_emplace(gap + bound, bound).first->second;
    known = std::max(known, bound);
  }
}

bool is_broadcast_of_sizes(const Expr& x) { return x.is(ExprKind::Broadcast) && collect({x}, ExprKind::Load).empty(); }

// What `expr` comes to if inequalities decide it, or null.
Expr decide(const Expr& expr, FunctionRef<bool(const Expr&, const Expr&)> at_most) {
  using enum ExprKind;
  if (expr.is(Cast) && expr.dtype() == DType::I64 && expr.arg(0).dtype() == DType::I32) {
    const Expr& narrow = expr.arg(0);
    if (!narrow.is(Add) && !narrow.is(Sub)) return {};
    const Expr wide = apply(narrow.kind(), {cast(DType::I64, narrow.arg(0)), cast(DType::I64, narrow.arg(1))});
    return at_most(INT32_MIN, wide) && at_most(wide, INT32_MAX) ? wide : Expr();
  }
  if (expr.args().size() != 2 || !is_moderate(expr.arg(0)) || !is_moderate(expr.arg(1))) return {};
  const Expr &a = expr.arg(0), &b = expr.arg(1);
  switch (expr.kind()) {
    case Min: return at_most(a, b) ? a : at_most(b, a) ? b : Expr();
    case Max: return at_most(a, b) ? b : at_most(b, a) ? a : Expr();
    case Less: return at_most(a + 1, b) ? boolean(true) : at_most(b, a) ? boolean(false) : Expr();
    case LessEqual: return at_most(a, b) ? boolean(true) : at_most(b + 1, a) ? boolean(false) : Expr();
    case Equal:
    case NotEqual: return at_most(a + 1, b) || at_most(b + 1, a) ? boolean(expr.is(NotEqual)) : Expr();
    default: return {};
  }
}

}  // namespace

void Builder::assume(const Expr& condition) {
  ExprMap<Expr>& facts = scopes_->current().facts;
  for (const Expr& conjunct : implied_by(condition)) {
    const Expr fact = resolve(conjunct);
    if (fact.is_constant() || !fact.is_uniform()) continue;
    facts[fact] = boolean(true);
    facts[~fact] = boolean(false);
    note_inequality(scopes_->current().lower_bounds, fact);
    if (!fact.is(ExprKind::Equal) || fact.arg(0).dtype() != DType::I64) continue;
    const bool first_is_newer = age(fact.arg(1)) < age(fact.arg(0));
    const Expr& newer = fact.arg(first_is_newer ? 0 : 1);
    const Expr& older = fact.arg(first_is_newer ? 1 : 0);
    const int64_t offset = constant_term(newer);
    if (!contains(older, newer - offset)) facts[newer - offset] = older - offset;
  }
}

void Builder::check(const Expr& condition, std::string message, const Exprs& details) {
  INGOT_ASSERT(condition.dtype() == DType::Bool && details.size() <= 4);
  const Expr holds = uniform(condition);
  if (holds.is_true()) return;
  Op* op = new_op(OpKind::Check, {});
  op->condition = holds;
  op->text = std::move(message);
  for (const Expr& detail : details) op->exprs.push_back(uniform(to_size(detail)));
  append(op);
  assume(holds);
}

Expr Builder::resolve(const Expr& expr) const { return resolve(Shape{expr})[0]; }

Shape Builder::resolve(const Shape& shape) const {
  const auto& open = scopes_->open;
  if (std::all_of(open.begin(), open.end(), [](const Scopes::Scope* scope) { return scope->facts.empty(); })) {
    return shape;
  }
  const auto look_up = [&](const Expr& expr) {
    for (const Scopes::Scope* scope : open) {
      if (const auto found = scope->facts.find(expr); found != scope->facts.end()) return found->second;
    }
    return Expr();
  };
  const auto at_most = [&](const Expr& a, const Expr& b) {
    if (a.range().high <= b.range().low) return true;
    const Expr gap = b - a, varying = gap - constant_term(gap);
    return std::any_of(open.begin(), open.end(), [&](const Scopes::Scope* scope) {
      const auto found = scope->lower_bounds.find(varying);
      return found != scope->lower_bounds.end() && found->second + constant_term(gap) >= 0;
    });
  };
  // Facts are meant to point to older expressions, but rebuilding could close a circle.
  int budget = 256;
  return transform(shape, [&](const Expr& expr, auto recurse) -> Expr {
    if (!expr.is_uniform()) return {};
    Expr known = look_up(expr);
    if (const Expr plain = spelled_out(expr); !known && plain != expr && is_broadcast_of_sizes(plain)) {
      const Expr resolved = recurse(plain);
      return resolved.is(ExprKind::Broadcast) ? expr : resolved;
    }
    if (!known) {
      Exprs args;
      for (const Expr& arg : expr.args()) args.push_back(recurse(arg));
      Expr rebuilt = args == expr.args() ? expr : rebuild(expr, args);
      known = look_up(rebuilt);
      if (!known) known = decide(rebuilt, at_most);
      if (!known) return rebuilt;
    }
    return known.is_constant() || --budget < 0 ? known : recurse(known);
  });
}

Expr Builder::uniform(const Expr& expr) {
  INGOT_ASSERT(expr.index_mask() == 0 && expr.inner_mask() == 0);
  const Expr resolved = resolve(transform(expr, [&](const Expr& part, auto) -> Expr {
    if (part.is_uniform()) return part;
    const bool reads = part.is(ExprKind::Load) || part.is(ExprKind::Reduce) || part.is(ExprKind::When);
    return reads ? load(scalar(part)) : Expr();
  }));
  if (collect({resolved}, is_involved).empty()) return resolved;
  // A check may already have said something of the name.
  return resolve(
      transform(resolved, [&](const Expr& part, auto) { return is_involved(part) ? load(scalar(part)) : Expr(); }));
}

}  // namespace ingot::ir

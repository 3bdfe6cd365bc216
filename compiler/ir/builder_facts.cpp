// Checks, and what the builder learns from them.
#include <algorithm>

#include "compiler/ir/builder_scopes.h"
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

}  // namespace

void Builder::assume(const Expr& condition) {
  ExprMap<Expr>& facts = scopes_->current().facts;
  for (const Expr& conjunct : flatten(condition, ExprKind::And)) {
    const Expr fact = resolve(conjunct);
    if (fact.is_constant() || !fact.is_uniform()) continue;
    facts[fact] = boolean(true);
    facts[~fact] = boolean(false);
    if (!fact.is(ExprKind::Equal) || fact.arg(0).dtype() != DType::I64) continue;
    const bool first_is_newer = age(fact.arg(1)) < age(fact.arg(0));
    const Expr& newer = fact.arg(first_is_newer ? 0 : 1);
    const Expr& older = fact.arg(first_is_newer ? 1 : 0);
    if (!contains(older, newer)) facts[newer] = older;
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
  // Facts are meant to point to older expressions, but rebuilding could close a circle.
  int budget = 256;
  return transform(shape, [&](const Expr& expr, auto recurse) -> Expr {
    if (!expr.is_uniform()) return {};
    Expr known = look_up(expr);
    if (!known) {
      Exprs args;
      for (const Expr& arg : expr.args()) args.push_back(recurse(arg));
      if (args == expr.args()) return expr;
      Expr rebuilt = rebuild(expr, args);
      known = look_up(rebuilt);
      if (!known) return rebuilt;
    }
    return known.is_constant() || --budget < 0 ? known : recurse(known);
  });
}

Expr Builder::uniform(const Expr& expr) {
  INGOT_ASSERT(expr.index_mask() == 0 && expr.inner_mask() == 0);
  if (expr.is_uniform()) return resolve(expr);
  return resolve(transform(expr, [&](const Expr& part, auto) -> Expr {
    if (part.is_uniform()) return part;
    const bool reads = part.is(ExprKind::Load) || part.is(ExprKind::Reduce) || part.is(ExprKind::When);
    return reads ? load(scalar(part)) : Expr();
  }));
}

}  // namespace ingot::ir

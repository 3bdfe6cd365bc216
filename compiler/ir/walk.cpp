#include "compiler/ir/walk.h"

#include "compiler/ir/reductions.h"

#include <algorithm>

namespace ingot::ir {

void visit(const Exprs& roots, FunctionRef<bool(const Expr&)> enter) {
  std::unordered_set<uint64_t> seen;
  std::vector<const Expr*> pending;
  const auto push = [&](const Exprs& exprs) {
    for (auto expr = exprs.rbegin(); expr != exprs.rend(); ++expr) {
      if (*expr) pending.push_back(&*expr);
    }
  };
  push(roots);
  while (!pending.empty()) {
    const Expr& expr = *pending.back();
    pending.pop_back();
    if (seen.insert(expr.id()).second && enter(expr)) push(expr.args());
  }
}

Exprs collect(const Exprs& roots, FunctionRef<bool(const Expr&)> wanted) {
  Exprs found;
  visit(roots, [&](const Expr& expr) {
    if (!wanted(expr)) return true;
    found.push_back(expr);
    return false;
  });
  return found;
}

Exprs collect(const Exprs& roots, ExprKind kind) {
  Exprs found;
  visit(roots, [&](const Expr& expr) {
    if (expr.is(kind)) found.push_back(expr);
    return true;
  });
  return found;
}

bool contains(const Expr& root, const Expr& part) {
  return !collect({root}, [&](const Expr& expr) { return expr == part; }).empty();
}

bool uses_axis(const Expr& root, const Expr& axis) {
  return (axis.is(ExprKind::Inner) ? root.inner_mask() : root.index_mask()) >> axis.number() & 1;
}

bool mentions(const Exprs& roots, FunctionRef<bool(const Value*)> wanted) {
  return !collect(roots, [&](const Expr& expr) { return expr.value() && wanted(expr.value()); }).empty();
}

Expr rebuild(const Expr& expr, Exprs args) {
  switch (expr.kind()) {
    case ExprKind::Constant:
    case ExprKind::Size: return expr;
    case ExprKind::Index:
    case ExprKind::Inner: return args[0].is_one() ? Expr(0) : Expr::make(expr.kind(), DType::I64, args, expr.bits());
    case ExprKind::Load: return load(expr.value(), std::move(args));
    case ExprKind::Reduce: return reduce(reducer_of(expr), axes_from(args, 1), args[0]);
    case ExprKind::Cast: return cast(expr.dtype(), args[0]);
    case ExprKind::Bitcast: return bitcast(expr.dtype(), args[0]);
    default: return apply(expr.kind(), std::move(args));
  }
}

namespace {

struct Transformer {
  Replace replace;
  mutable ExprMap<Expr> done;

  Expr operator()(const Expr& expr) const {
    if (!expr || expr.is_constant()) return expr;
    if (const auto found = done.find(expr); found != done.end()) return found->second;
    Expr result = replace(expr, *this);
    if (!result) {
      Exprs args;
      for (const Expr& arg : expr.args()) args.push_back((*this)(arg));
      result = args == expr.args() ? expr : rebuild(expr, std::move(args));
    }
    done.emplace(expr, result);
    return result;
  }
};

}  // namespace

Exprs transform(const Exprs& roots, Replace replace) {
  const Transformer transformer{replace};
  Exprs results;
  for (const Expr& root : roots) results.push_back(transformer(root));
  return results;
}

Expr transform(const Expr& root, Replace replace) { return Transformer{replace}(root); }

Expr replace(const Expr& root, const Expr& from, const Expr& to) {
  return transform(root, [&](const Expr& expr, auto) { return expr == from ? to : Expr(); });
}

Exprs replace_all(const Exprs& roots, const Expr& from, const Expr& to) {
  return transform(roots, [&](const Expr& expr, auto) { return expr == from ? to : Expr(); });
}

Expr substitute(const Expr& root, const Exprs& positions) {
  return transform(root, [&](const Expr& expr, auto) {
    return expr.index_mask() == 0 ? expr : expr.is(ExprKind::Index) ? positions[expr.number()] : Expr();
  });
}

Exprs flatten(const Expr& root, ExprKind kind) {
  return collect({root}, [&](const Expr& expr) { return !expr.is(kind); });
}

Exprs implied_by(const Expr& condition) {
  Exprs all;
  for (const Expr& part : flatten(condition, ExprKind::And)) {
    if (!part.is(ExprKind::Not)) {
      all.push_back(part);
      continue;
    }
    for (const Expr& denied : flatten(part.arg(0), ExprKind::Or)) all.push_back(~denied);
  }
  return all;
}

Exprs expressions_of(const Op& op) {
  Exprs all = op.exprs;
  all.insert(all.end(), op.domain.begin(), op.domain.end());
  all.push_back(op.condition);
  for (const Value* result : op.results) {
    for (int axis = 0; axis < result->rank(); ++axis) {
      if (!result->owns_size(axis)) all.push_back(result->size(axis));
    }
  }
  return all;
}

void for_each_use(const Op& op, FunctionRef<void(Value*, bool reads_data)> use) {
  for (Value* operand : op.operands) use(operand, true);
  visit(expressions_of(op), [&](const Expr& expr) {
    const bool is_so_far = op.kind == OpKind::Update && expr.value() == op.result();
    if (expr.value() && !is_so_far) use(expr.value(), expr.is(ExprKind::Load));
    return true;
  });
  for (const Region& region : op.regions) {
    for (Value* yield : region.yields) {
      if (yield) use(yield, true);
    }
  }
}

void for_each_op(const Region& region, FunctionRef<void(const Op&)> action) {
  for (const Op* op : region.ops) {
    action(*op);
    for (const Region& nested : op->regions) for_each_op(nested, action);
  }
}

bool any_op(const Region& region, FunctionRef<bool(const Op&)> wanted) {
  bool found = false;
  for_each_op(region, [&](const Op& op) { found = found || wanted(op); });
  return found;
}

const Expr& formula_of(const Value* result) {
  const Values& results = result->op->results;
  return result->op->exprs[std::find(results.begin(), results.end(), result) - results.begin()];
}

std::string describe_origin(const Op& op) {
  return op.origins.empty() ? "the model" : "node '" + op.origins[0].node + "' (" + op.origins[0].op + ")";
}

bool writes_state(const Op& op) { return op.kind == OpKind::WriteState || (op.kind == OpKind::Call && op.number >= 0); }

bool has_effect(const Op& op) {
  return op.kind == OpKind::Check || op.kind == OpKind::WriteState ||
         (op.effect != Effect::None && op.effect != Effect::Draws);
}

}  // namespace ingot::ir

// The builder's branches and loops, and the types of what flows out of them.
#include <fmt/core.h>

#include <algorithm>

#include "compiler/ir/builder_scopes.h"
#include "compiler/support/error.h"

namespace ingot::ir {
namespace {

std::string describe(const Type& type) {
  if (type.kind == TypeKind::Tensor) return fmt::format("{}{}", to_string(type.dtype), describe_shape(type.shape));
  return fmt::format("a list of {}{}", to_string(type.dtype), describe_shape(axes_from(type.shape, 1)));
}

bool are_compatible(const Type& a, const Type& b) {
  if (a.dtype != b.dtype || (a.kind == TypeKind::Tensor) != (b.kind == TypeKind::Tensor)) return false;
  return a.kind != b.kind || a.shape.size() == b.shape.size();
}

// For a tensor that is one of these. A side that yields null has no say.
Ints size_bounds_of(const Values& yields, const Type& type) {
  if (type.kind != TypeKind::Tensor) return {};
  Ints bounds(type.shape.size(), 0);
  for (const Value* yield : yields) {
    for (int axis = 0; yield && axis < yield->rank(); ++axis)
      bounds[axis] = std::clamp(yield->size(axis).range().high, bounds[axis], kMaxSize);
  }
  return bounds;
}

std::string where(const std::vector<Origin>& origins) {
  return origins.empty() ? "" : fmt::format(" at node '{}'", origins[0].node);
}

}  // namespace

Region Builder::record(const Expr& assumed, FunctionRef<void()> build) {
  Region region;
  region.scope = function_.new_scope();
  extend(region, [&] {
    if (assumed) assume(assumed);
    build();
  });
  return region;
}

void Builder::extend(Region& region, FunctionRef<void()> build) {
  const Scopes::Entered entered(*scopes_, region);
  const std::vector<Origin> outer_origins = origins_;
  build();
  origins_ = outer_origins;
}

bool Builder::is_visible(const Value* value) const {
  const auto& open = scopes_->open;
  return std::any_of(open.begin(), open.end(), [&](const Scopes::Scope* scope) { return scope->id == value->scope; });
}

bool Builder::is_visible(const Expr& expr) const {
  return !mentions({expr}, [&](const Value* value) { return !is_visible(value); });
}

Values Builder::make_if(const Expr& condition, Region if_true, Region if_false) {
  INGOT_ASSERT(if_true.yields.size() == if_false.yields.size());
  const auto resolve_in = [&](Region& region, const Expr& size) {
    const Scopes::Entered entered(*scopes_, region);
    return resolve(size);
  };
  const auto size_of = [](const Value* yield, int axis) {
    return yield && axis < yield->rank() ? std::optional(yield->size(axis)) : std::nullopt;
  };
  const auto common_size = [&](const std::optional<Expr>& a, const std::optional<Expr>& b) -> Expr {
    const Expr first = a ? resolve_in(if_true, *a) : Expr();
    const Expr second = b ? resolve_in(if_false, *b) : Expr();
    for (const Expr& size : {first, second, a.value_or(Expr()), b.value_or(Expr())}) {
      if (size && is_visible(size) && (!a || resolve_in(if_true, size) == first) &&
          (!b || resolve_in(if_false, size) == second)) {
        return size;
      }
    }
    return {};
  };

  std::vector<Type> types;
  for (size_t i = 0; i < if_true.yields.size(); ++i) {
    const Value* a = if_true.yields[i];
    const Value* b = if_false.yields[i];
    if (a && b && !are_compatible(a->type, b->type)) {
      throw UserError(
          fmt::format("the branches{} give {} and {}", where(origins_), describe(a->type), describe(b->type)))
          .help("make both branches return the same type and rank");
    }
    const Value* model = a && (!b || a->type.kind != TypeKind::BlankList) ? a : b;
    Type& type = types.emplace_back(model ? model->type : Type());
    for (int axis = 0; axis < type.shape.size(); ++axis)
      type.shape[axis] = common_size(size_of(a, axis), size_of(b, axis));
  }
  return typed_if(condition, std::move(if_true), std::move(if_false), types);
}

Values Builder::typed_if(const Expr& condition, Region if_true, Region if_false, const std::vector<Type>& types) {
  Op* op = new_op(OpKind::If, {});
  op->condition = uniform(condition);
  scopes_->all.erase(if_true.scope);
  scopes_->all.erase(if_false.scope);
  op->regions = {std::move(if_true), std::move(if_false)};
  Values results;
  Values& first = op->regions[0].yields;
  Values& second = op->regions[1].yields;
  size_t kept = 0;
  for (size_t i = 0; i < types.size(); ++i) {
    Value* only = !first[i] || first[i] == second[i] ? second[i] : !second[i] ? first[i] : nullptr;
    if (only && is_visible(only) && only->type.kind == types[i].kind) {
      results.push_back(only);
      continue;
    }
    const Ints bounds = size_bounds_of({first[i], second[i]}, types[i]);
    results.push_back(op->results.emplace_back(function_.new_value(types[i], op, scopes_->current().id, bounds)));
    first[kept] = first[i];
    second[kept++] = second[i];
  }
  first.resize(kept);
  second.resize(kept);
  if (kept > 0 || !op->regions[0].ops.empty() || !op->regions[1].ops.empty()) append(op);
  return results;
}

Values Builder::branch(const Expr& condition, FunctionRef<Values()> if_true, FunctionRef<Values()> if_false) {
  const Expr holds = uniform(condition);
  if (holds.is_constant()) return holds.is_true() ? if_true() : if_false();
  const auto side = [&](const Expr& assumed, FunctionRef<Values()> build) {
    Values yields;
    Region region = record(assumed, [&] { yields = build(); });
    region.yields = yields;
    return region;
  };
  Region first = side(holds, if_true);
  return make_if(holds, std::move(first), side(~holds, if_false));
}

Op* Builder::record_loop(const Values& initial, const std::vector<Type>& types, const std::vector<Range>& ranges,
                         FunctionRef<Expr(const Values&)> condition, FunctionRef<Values(const Values&)> body) {
  Op* op = new_op(OpKind::While, initial);
  Region step;
  Region header = record({}, [&] {
    for (size_t i = 0; i < types.size(); ++i) {
      // A range is that of a scalar's value, or of a tensor's first size.
      const Range range = i < ranges.size() ? ranges[i] : Range();
      Ints bounds(types[i].shape.size(), kMaxSize);
      if (!bounds.empty()) bounds[0] = std::min(range.high, kMaxSize);
      op->arguments.push_back(function_.new_value(types[i], op, scopes_->current().id, bounds));
      if (bounds.empty()) op->arguments.back()->range = range;
    }
    op->condition = uniform(condition(op->arguments));
    Values yields;
    step = record(op->condition, [&] { yields = body(op->arguments); });
    INGOT_ASSERT(yields.size() == initial.size());
    step.yields = yields;
  });
  op->regions = {std::move(header), std::move(step)};
  return op;
}

Values Builder::append_loop(Op* op, const std::vector<Type>& types) {
  for (const Region& region : op->regions) scopes_->all.erase(region.scope);
  for (size_t i = 0; i < types.size(); ++i) {
    const Value* argument = op->arguments[i];
    op->results.push_back(function_.new_value(types[i], op, scopes_->current().id, argument->size_bounds));
    op->results.back()->range = argument->range;
  }
  return append(op);
}

Values Builder::typed_loop(const Values& initial, const std::vector<Type>& types, const std::vector<Range>& ranges,
                           FunctionRef<Expr(const Values&)> condition, FunctionRef<Values(const Values&)> body) {
  return append_loop(record_loop(initial, types, ranges, condition, body), types);
}

Values Builder::loop(const Values& initial, FunctionRef<Expr(const Values& arguments)> condition,
                     FunctionRef<Values(const Values& arguments)> body) {
  std::vector<Type> types;
  for (const Value* value : initial) types.push_back({value->dtype(), resolve(value->shape()), value->type.kind});
  for (;;) {
    Op* op = record_loop(initial, types, {}, condition, body);
    const auto at_end = [&](const Shape& shape) {
      const Scopes::Entered header(*scopes_, op->regions[0]);
      const Scopes::Entered step(*scopes_, op->regions[1]);
      return resolve(shape);
    };
    const std::vector<Type> tried = types;
    for (size_t i = 0; i < types.size(); ++i) {
      const Value* yield = op->regions[1].yields[i];
      if (!yield) continue;
      Type& type = types[i];
      if (!are_compatible(type, yield->type)) {
        throw UserError(fmt::format("a variable of the loop{} starts as {} and becomes {}", where(op->origins),
                                    describe(type), describe(yield->type)))
            .help("give the variable one type and rank in every iteration");
      }
      const Shape assumed = at_end(type.shape);
      const Shape found = at_end(yield->shape());
      for (size_t axis = 0; axis < found.size(); ++axis) {
        if (axis >= assumed.size()) {
          type.kind = TypeKind::List;
          type.shape.push_back(found[axis] && is_visible(found[axis]) ? found[axis] : Expr());
        } else if (assumed[axis] != found[axis]) {
          type.shape[axis] = Expr();
        }
      }
      if (yield->type.kind == TypeKind::List) type.kind = TypeKind::List;
    }
    if (types == tried) return append_loop(op, types);
    for (const Region& region : op->regions) scopes_->all.erase(region.scope);
  }
}

}  // namespace ingot::ir

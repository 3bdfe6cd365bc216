#include "compiler/passes/rewriter.h"

#include <algorithm>

#include "compiler/interpreter/fold.h"
#include "compiler/support/error.h"

namespace ingot::passes {

void Rewriter::run() {
  for (Function& function : program_.functions) {
    if (prepare(function)) function = rewritten(function);
  }
}

void Rewriter::run_on(const Program& source) {
  for (const Function& function : source.functions) program_.functions.push_back(rewritten(function));
}

Function Rewriter::rewritten(const Function& function) {
  Function fresh;
  fresh.name = function.name;
  fresh.input_quantization = function.input_quantization;
  fresh.output_quantization = function.output_quantization;
  builder_.emplace(program_, fresh, fold_op);
  declare_inputs(function);
  rewrite_region(function.body);
  for (size_t i = 0; i < function.output_names.size(); ++i) {
    builder().output(function.output_names[i], map(function.body.yields[i]));
  }
  add_outputs();
  builder_.reset();
  values_.clear();
  return fresh;
}

void Rewriter::declare_inputs(const Function& function) {
  for (const Input& input : function.inputs) {
    bind(input.value, builder().input(input.name, input.value->dtype(), input.sizes));
  }
}

void Rewriter::rewrite_region(const Region& region) {
  for (const Op* op : region.ops) {
    builder().set_origins(op->origins);
    rewrite(*op);
  }
}

void Rewriter::bind(const Values& old_values, const Values& new_values) {
  for (size_t i = 0; i < old_values.size(); ++i) bind(old_values[i], new_values[i]);
}

Value* Rewriter::map(const Value* value) {
  Value*& mapped = values_[value];
  if (!mapped && value->constant) mapped = builder().constant(*value->constant);
  INGOT_ASSERT(mapped);
  return mapped;
}

Values Rewriter::map(const Values& values) {
  Values mapped;
  for (const Value* value : values) mapped.push_back(map(value));
  return mapped;
}

Expr Rewriter::map(const Expr& expr) { return map(Exprs{expr})[0]; }

Exprs Rewriter::map(const Exprs& exprs) {
  return transform(exprs, [&](const Expr& expr, Recurse recurse) -> Expr {
    if (Expr rewritten = rewrite_expr(expr, recurse)) return rewritten;
    if (expr.is(ExprKind::Size)) return map(expr.value())->size(expr.number());
    if (!expr.is(ExprKind::Load)) return {};
    Exprs position;
    for (const Expr& arg : expr.args()) position.push_back(recurse(arg));
    return load(map(expr.value()), position);
  });
}

Type Rewriter::map_type(const Value* value) {
  Type type = value->type;
  for (int axis = 0; axis < value->rank(); ++axis) {
    if (value->owns_size(axis)) type.shape[axis] = Expr();
  }
  type.shape = builder().resolve(map(type.shape));
  return type;
}

std::vector<Type> Rewriter::part_types(const Op& op, size_t index) { return {map_type(op.results[index])}; }

Values Rewriter::parts_of(const Op&, size_t, const Value* source) { return {map(source)}; }

void Rewriter::bind_parts(const Op&, size_t, const Value* target, const Values& parts) {
  if (!parts.empty()) bind(target, parts[0]);
}

std::vector<Type> Rewriter::all_part_types(const Op& op, std::vector<size_t>& counts) {
  std::vector<Type> all;
  for (size_t i = 0; i < op.results.size(); ++i) {
    const std::vector<Type> types = part_types(op, i);
    counts.push_back(types.size());
    all.insert(all.end(), types.begin(), types.end());
  }
  return all;
}

Values Rewriter::all_parts(const Op& op, const Values& sources, const std::vector<size_t>& counts) {
  Values all;
  for (size_t i = 0; i < sources.size(); ++i) {
    builder().set_origins(op.origins);
    const Values parts = sources[i] && counts[i] > 0 ? parts_of(op, i, sources[i]) : Values(counts[i]);
    all.insert(all.end(), parts.begin(), parts.end());
  }
  return all;
}

void Rewriter::bind_all_parts(const Op& op, const Values& targets, const Values& parts,
                              const std::vector<size_t>& counts) {
  auto next = parts.begin();
  for (size_t i = 0; i < targets.size(); ++i) {
    const auto end = next + static_cast<ptrdiff_t>(counts[i]);
    bind_parts(op, i, targets[i], {next, end});
    next = end;
  }
}

void Rewriter::copy_if(const Op& op) {
  Builder& b = builder();
  std::vector<size_t> counts;
  const std::vector<Type> types = all_part_types(op, counts);
  const Expr condition = b.uniform(map(op.condition));
  const auto build = [&](const Region& region) {
    rewrite_region(region);
    return all_parts(op, region.yields, counts);
  };
  const auto record = [&](const Expr& assumed, const Region& region) {
    Values yields;
    Region recorded = b.record(assumed, [&] { yields = build(region); });
    recorded.yields = yields;
    return recorded;
  };
  Values results;
  if (condition.is_constant()) {
    results = build(op.regions[condition.is_true() ? 0 : 1]);
    for (size_t i = 0; i < results.size(); ++i) {
      if (results[i]) continue;
      Shape shape = types[i].shape;
      std::replace(shape.begin(), shape.end(), Expr(), Expr(0));
      const std::optional<Shape> element =
          types[i].kind == TypeKind::List ? std::optional(axes_from(shape, 1)) : std::nullopt;
      results[i] = types[i].kind == TypeKind::Tensor ? b.fill(shape, zero(types[i].dtype))
                                                     : b.list_new(types[i].dtype, shape[0], element);
    }
  } else {
    Region if_true = record(condition, op.regions[0]);
    results = b.typed_if(condition, std::move(if_true), record(~condition, op.regions[1]), types);
  }
  bind_all_parts(op, op.results, results, counts);
}

void Rewriter::copy_while(const Op& op) {
  std::vector<size_t> counts;
  const std::vector<Type> types = all_part_types(op, counts);
  std::vector<Range> ranges;
  for (size_t i = 0; i < counts.size(); ++i) ranges.insert(ranges.end(), counts[i], argument_range(op, i));
  const Values initial = all_parts(op, op.operands, counts);
  builder().set_origins(op.origins);
  const Values results = builder().typed_loop(
      initial, types, ranges,
      [&](const Values& arguments) {
        bind_all_parts(op, op.arguments, arguments, counts);
        rewrite_region(op.regions[0]);
        return map(op.condition);
      },
      [&](const Values&) {
        rewrite_region(op.regions[1]);
        return all_parts(op, op.regions[1].yields, counts);
      });
  bind_all_parts(op, op.results, results, counts);
}

Values Rewriter::copy_simple(const Op& op) {
  Builder& b = builder();
  if (op.kind == OpKind::Compute) return b.compute_all(map(op.domain), map(op.exprs));
  const Values operands = map(op.operands);
  if (op.kind == OpKind::Update) {
    return {b.update(operands[0], map(op.domain), [&](const Exprs& position, Value* so_far) {
      bind(op.result(), so_far);
      Exprs exprs = map(op.exprs);
      for (Expr& expr : exprs) expr = substitute(expr, position);
      return Write{axes_from(exprs, 1), exprs[0], substitute(map(op.condition), position)};
    })};
  }
  const Exprs exprs = map(op.exprs);
  std::vector<Type> types;
  for (const Value* result : op.results) types.push_back(map_type(result));
  switch (op.kind) {
    case OpKind::Reshape: return {b.reshape(operands[0], types[0].shape)};
    case OpKind::Concat: return {b.concat(operands, op.number)};
    case OpKind::Resize: return {b.resize(operands[0], types[0].shape[0])};
    case OpKind::Allocate: return {b.allocate(types[0].dtype, types[0].shape)};
    case OpKind::Call: return b.call(op.text, operands, types, op.effect, op.number);
    case OpKind::Check: b.check(map(op.condition), op.text, exprs); return {};
    case OpKind::ReadState: return {b.read_state(op.number)};
    case OpKind::WriteState: b.write_state(op.number, operands[0]); return {};
    case OpKind::ListNew: {
      const auto element = types[0].kind == TypeKind::List ? std::optional(axes_from(types[0].shape, 1)) : std::nullopt;
      return {b.list_new(types[0].dtype, types[0].shape[0], element)};
    }
    case OpKind::ListFrom: return {b.list_from(operands[0])};
    case OpKind::ListGet: return {b.list_get(operands[0], exprs[0], axes_from(exprs, 1))};
    case OpKind::ListSet: return {b.list_set(operands[0], exprs[0], operands[1])};
    case OpKind::ListResize: return {b.list_resize(operands[0], types[0].shape[0])};
    case OpKind::ListStack: return {b.list_stack(operands[0], axes_from(types[0].shape, 1))};
    default: INGOT_UNREACHABLE("not a simple op");
  }
}

void Rewriter::copy(const Op& op) {
  if (op.kind == OpKind::If) return copy_if(op);
  if (op.kind == OpKind::While) return copy_while(op);
  bind(op.results, copy_simple(op));
}

}  // namespace ingot::passes

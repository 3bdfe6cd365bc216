#include "compiler/passes/simplify/index_stacks.h"

#include <algorithm>

#include "compiler/ir/range.h"
#include "compiler/passes/loop_analysis.h"
#include "compiler/passes/rewriter.h"

namespace ingot::passes {
namespace {

// A loop variable that goes up or down by one, and alone decides when the loop ends.
struct Count {
  size_t index;
  int step;
  Expr start, iterations;
  // The number of the current iteration.
  Expr elapsed;
};

std::optional<Count> find_count(const Op& loop, const ValueSet& inside) {
  const Exprs tests = implied_by(loop.condition);
  for (size_t index = 0; index < loop.arguments.size(); ++index) {
    Value *counter = loop.arguments[index], *next = loop.regions[1].yields[index];
    if (!next || counter->rank() != 0 || !is_signed(counter->dtype()) || !is_made_by(next, OpKind::Compute)) continue;
    const Expr now = cast(DType::I64, load(counter)), start = cast(DType::I64, load(loop.operands[index]));
    if (!is_bounded(start.range())) continue;
    if (tests == Exprs{less_equal(1, now)} && formula_of(next) == load(counter) - 1)
      return Count{index, -1, start, maximum(start, 0), start - now};
    const Exprs limits = is_counter(loop, index) ? counter_limits(loop.condition, counter, inside) : Exprs();
    if (limits.empty() || limits.size() != tests.size()) continue;
    Expr end = limits[0];
    for (const Expr& limit : limits) end = minimum(end, limit);
    if (is_bounded(end.range()) && fits(end.range(), counter->dtype()))
      return Count{index, 1, start, maximum(end - start, 0), now - start};
  }
  return {};
}

// Whether it sets every element of the rows from `start` on, and no other.
bool fills_new_rows(const Op& update, const Expr& start) {
  const Value* result = update.result();
  const Expr rows = result->size(0) - start;
  const bool is_one_row = rows.is_one() && update.domain.size() < result->shape().size();
  const Shape row = axes_from(result->shape(), 1);
  if (update.domain != (is_one_row ? row : insert_axis(row, 0, rows))) return false;
  const Exprs i = indices(update.domain);
  return update.condition.is_true() &&
         !mentions({update.exprs[0]}, [&](const Value* read) { return read == result; }) &&
         axes_from(update.exprs, 1) == (is_one_row ? insert_axis(i, 0, start) : with_axis(i, 0, start + i[0]));
}

struct Stack {
  enum class Use : uint8_t { Popped, Pushed, Recomputed };
  Use use;
  // The rows that an iteration adds.
  Expr growth;
  // Of a row that is recomputed, at Index 0 of the stack.
  Expr formula = {};
};

class IndexStacks : public Rewriter {
 public:
  using Rewriter::Rewriter;
  bool changed() const { return changed_; }

 private:
  using Use = Stack::Use;

  bool prepare(const Function& function) override {
    if (!has_loops(function)) return false;
    found_ = {};
    for_each_op(function.body, [&](const Op& op) {
      for (const Value* operand : op.operands) ++found_.whole_uses[operand];
      for (const Region& region : op.regions) {
        for (const Value* yield : region.yields) ++found_.whole_uses[yield];
      }
      for (const Expr& read : collect(expressions_of(op), ExprKind::Load)) found_.loaded.insert(read.value());
    });
    for_each_op(function.body, [&](const Op& op) {
      if (op.kind == OpKind::While) find_stacks(op);
    });
    changed_ |= !found_.stacks.empty();
    return !found_.stacks.empty();
  }

  bool is_only_passed_on(const Value* value) { return found_.whole_uses[value] == 1 && !found_.loaded.contains(value); }

  void find_stacks(const Op& loop) {
    const ValueSet inside = values_inside(loop);
    const std::optional<Count> count = find_count(loop, inside);
    for (size_t index = 0; index < loop.arguments.size(); ++index) {
      const std::optional<Stack> stack = find_stack(loop, index, inside, count);
      if (!stack) continue;
      found_.stacks.emplace(loop.results[index], *stack);
      const Op* last = loop.regions[1].yields[index]->op;
      if (stack->use == Use::Recomputed) found_.skipped.insert(last);
      if (!count) continue;
      found_.counts.emplace(&loop, *count);
      found_.skipped.insert(stack->use == Use::Popped ? last : last->operands[0]->op);
      found_.rows[loop.arguments[index]] = loop.operands[index]->size(0) + stack->growth * count->elapsed;
    }
  }

  std::optional<Stack> find_stack(const Op& loop, size_t index, const ValueSet& inside,
                                  const std::optional<Count>& count) {
    const Value *first = loop.operands[index], *stack = loop.arguments[index], *next = loop.regions[1].yields[index];
    if (!next || stack->rank() == 0 || !stack->owns_size(0) || found_.whole_uses[stack] != 1 ||
        !is_only_passed_on(next) || next->scope != loop.regions[1].scope ||
        mentions_any(axes_from(stack->shape(), 1), inside)) {
      return {};
    }
    const Value* resized = is_made_by(next, OpKind::Update) ? next->op->operands[0] : next;
    if (!is_made_by(resized, OpKind::Resize) || resized->op->operands[0] != stack) return {};
    const Expr growth = resized->size(0) - stack->size(0);
    if (resized == next) {
      if (!count || growth != Expr(-1) || (is_made_by(first, OpKind::While) && first->owns_size(0))) return {};
      return Stack{Use::Popped, growth};
    }
    if (!is_only_passed_on(stack) || !is_only_passed_on(resized) || mentions_any({growth}, inside) ||
        !fits(growth.range(), DType::I32) || growth.range().low < 0 || !fills_new_rows(*next->op, stack->size(0))) {
      return {};
    }
    const bool is_row_by_row = first->size(0).is_zero() && std::ssize(next->op->domain) < stack->rank();
    if (const Expr formula = is_row_by_row ? row_formula(loop, *next->op, inside, count) : Expr())
      return Stack{Use::Recomputed, growth, formula};
    return count ? std::optional(Stack{Use::Pushed, growth}) : std::nullopt;
  }

  // Null unless the row needs nothing of the loop but its counter.
  static Expr row_formula(const Op& loop, const Op& push, const ValueSet& inside, const std::optional<Count>& count) {
    const Exprs i = indices(insert_axis(push.domain, 0, count ? count->iterations : kMaxSize));
    Expr formula = substitute(push.exprs[0], axes_from(i, 1));
    if (count) {
      Value* counter = loop.arguments[count->index];
      formula = replace(formula, load(counter), cast(counter->dtype(), count->start + count->step * i[0]));
    }
    return formula.has_reduce() || mentions_any({formula}, inside) ? Expr() : formula;
  }

  const Stack* stack_at(const Op& op, size_t index) const {
    const auto found = found_.stacks.find(op.results[index]);
    return found == found_.stacks.end() ? nullptr : &found->second;
  }

  Expr rewrite_expr(const Expr& expr, Recurse recurse) override {
    const auto rows = found_.rows.find(expr.value());
    if (rows == found_.rows.end()) return {};
    if (expr.is(ExprKind::Size)) return expr.number() == 0 ? recurse(rows->second) : Expr();
    // A popped counter is a formula of this loop's own, which proves it in range as an index.
    const Value* stack = map(expr.value());
    if (!is_made_by(stack, OpKind::Compute) || stack->rank() != 1 || !is_integer(stack->dtype())) return {};
    const Expr& formula = formula_of(stack);
    const auto reads_tensor = [](const Expr& part) { return part.is(ExprKind::Load) && !part.is_uniform(); };
    return collect({formula}, reads_tensor).empty() && !formula.has_reduce()
               ? substitute(formula, {recurse(expr.arg(0))})
               : Expr();
  }

  Expr last_rows(const Op& loop, size_t index) {
    const Expr added = stack_at(loop, index)->growth * found_.counts.at(&loop).iterations;
    return builder().uniform(map(maximum(loop.operands[index]->size(0) + added, 0)));
  }

  // Without a count, a stack whose rows are recomputed is carried with empty rows, for its length.
  std::vector<Type> part_types(const Op& op, size_t index) override {
    const Stack* stack = stack_at(op, index);
    if (!stack) return Rewriter::part_types(op, index);
    if (!found_.counts.contains(&op)) return {{op.results[index]->dtype(), {Expr(), 0}}};
    if (stack->use != Use::Pushed) return {};
    Type type = map_type(op.results[index]);
    type.shape[0] = last_rows(op, index);
    builder().check(less_equal(type.shape[0], kMaxSize), "the loop keeps too many rows");
    return {type};
  }

  Values parts_of(const Op& op, size_t index, const Value* source) override {
    const Stack* stack = stack_at(op, index);
    if (!stack || source != op.operands[index]) return Rewriter::parts_of(op, index, source);
    if (stack->use == Use::Recomputed) return {builder().fill({0, 0}, zero(source->dtype()))};
    const Shape shape = part_types(op, index)[0].shape;
    return {source->size(0).is_zero() ? builder().allocate(source->dtype(), shape)
                                      : builder().resize(map(source), shape[0])};
  }

  void rewrite_loop(const Op& loop) {
    Builder& b = builder();
    for (size_t index = 0; index < loop.arguments.size(); ++index) {
      const Stack* stack = stack_at(loop, index);
      if (stack && found_.counts.contains(&loop)) bind(loop.arguments[index], map(loop.operands[index]));
    }
    copy(loop);
    const auto count = found_.counts.find(&loop);
    const bool is_counted = count != found_.counts.end();
    if (is_counted) {
      const Value* counter = loop.results[count->second.index];
      const Expr last = count->second.start + count->second.step * count->second.iterations;
      bind(counter, b.scalar(cast(counter->dtype(), map(last))));
    }
    for (size_t index = 0; index < loop.results.size(); ++index) {
      const Stack* stack = stack_at(loop, index);
      const Value* result = loop.results[index];
      if (!stack || stack->use == Use::Pushed) continue;
      const Expr rows = is_counted ? last_rows(loop, index) : map(result)->size(0);
      bind(result, stack->use == Use::Popped
                       ? b.resize(map(loop.operands[index]), rows)
                       : b.compute(with_axis(map_type(result).shape, 0, rows),
                                   [&](const Exprs& i) { return substitute(map(stack->formula), i); }));
    }
  }

  void rewrite(const Op& op) override {
    if (op.kind == OpKind::While) return rewrite_loop(op);
    if (found_.skipped.contains(&op)) return bind(op.result(), map(op.operands[0]));
    copy(op);
  }

  struct Found {
    // As an operand or a yield.
    std::unordered_map<const Value*, int> whole_uses;
    ValueSet loaded;
    // By the loop's result.
    std::unordered_map<const Value*, Stack> stacks;
    std::unordered_map<const Op*, Count> counts;
    // The first size of a loop's argument, in terms of the counter.
    std::unordered_map<const Value*, Expr> rows;
    std::unordered_set<const Op*> skipped;
  } found_;
  bool changed_ = false;
};

}  // namespace

bool index_stacks(Program& program) {
  IndexStacks pass(program);
  pass.run();
  return pass.changed();
}

}  // namespace ingot::passes

#include "compiler/passes/simplify/simplify_loops.h"

#include <algorithm>

#include "compiler/ir/range.h"
#include "compiler/passes/loop_analysis.h"
#include "compiler/passes/rewriter.h"

namespace ingot::passes {
namespace {

bool is_invariant(const Op& loop, size_t index) {
  const Value* next = loop.regions[1].yields[index];
  return (next == loop.arguments[index] || next == loop.operands[index]) &&
         loop.operands[index]->type.kind == loop.arguments[index]->type.kind &&
         (!next->is_list() || loop.operands[index]->type == loop.arguments[index]->type);
}

// The first counter that always equals this variable, which may be the variable itself.
size_t leader_of(const Op& loop, size_t index) {
  if (!is_counter(loop, index)) return index;
  size_t leader = 0;
  while (loop.operands[leader] != loop.operands[index] || !is_counter(loop, leader)) ++leader;
  return leader;
}

bool runs_once(const Op& loop) {
  const Values& yields = loop.regions[1].yields;
  const auto is_plain = [](const Value* value) { return value && !value->is_list(); };
  if (!std::all_of(yields.begin(), yields.end(), is_plain)) return false;
  const auto condition_after = [&](int trips) {
    return transform(loop.condition, [&](const Expr& expr, auto) -> Expr {
      const size_t index =
          std::find(loop.arguments.begin(), loop.arguments.end(), expr.value()) - loop.arguments.begin();
      if (index == loop.arguments.size() || !expr.is(ExprKind::Load) || !is_counter(loop, index)) return {};
      return load(loop.operands[index]) + trips;
    });
  };
  return condition_after(0).is_true() && condition_after(1).is_false();
}

class SimplifyLoops : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  bool prepare(const Function& function) override { return has_loops(function); }

  std::vector<Type> part_types(const Op& op, size_t index) override {
    if (op.kind == OpKind::While && (is_invariant(op, index) || leader_of(op, index) != index)) return {};
    return Rewriter::part_types(op, index);
  }

  void bind_parts(const Op& op, size_t index, const Value* target, const Values& parts) override {
    if (!parts.empty()) return bind(target, parts[0]);
    const Values& siblings = target == op.results[index] ? op.results : op.arguments;
    bind(target, map(is_invariant(op, index) ? op.operands[index] : siblings[leader_of(op, index)]));
  }

  Range argument_range(const Op& op, size_t index) override {
    if (!is_counter(op, index)) return {};
    const Range start = load(op.operands[index]).range();
    const ValueSet inside = values_inside(op);
    int64_t end = INT64_MAX;
    for (size_t twin = 0; twin < op.arguments.size(); ++twin) {
      if (leader_of(op, twin) != index) continue;
      for (const Expr& limit : counter_limits(op.condition, op.arguments[twin], inside))
        end = std::min(end, limit.range().high);
    }
    const Range range{start.low, std::max(start.high, end)};
    return is_bounded(range) && fits(range, op.arguments[index]->dtype()) ? range : Range{};
  }

  void rewrite(const Op& op) override {
    if (op.kind != OpKind::While || !runs_once(op)) return copy(op);
    bind(op.arguments, map(op.operands));
    rewrite_region(op.regions[0]);
    rewrite_region(op.regions[1]);
    bind(op.arguments, map(op.regions[1].yields));
    rewrite_region(op.regions[0]);
    bind(op.results, map(op.arguments));
  }
};

}  // namespace

void simplify_loops(Program& program) { SimplifyLoops(program).run(); }

}  // namespace ingot::passes

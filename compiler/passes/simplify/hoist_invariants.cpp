#include "compiler/passes/simplify/hoist_invariants.h"

#include <algorithm>

#include "compiler/passes/loop_analysis.h"
#include "compiler/passes/rewriter.h"

namespace ingot::passes {
namespace {

bool can_run_early(const Op& op) {
  if (op.results.empty()) return false;
  // A size read from data may be absurd until it is checked.
  for (const Expr& size : op.result()->shape()) {
    if (!size || size.has_load() || size.range().low < 0) return false;
  }
  switch (op.kind) {
    case OpKind::Compute: return is_safe_anywhere(op.exprs);
    case OpKind::Reshape: return product(op.operands[0]->shape()) == product(op.result()->shape());
    case OpKind::Concat:
      return std::all_of(op.operands.begin(), op.operands.end(), [&](const Value* piece) {
        Shape shape = piece->shape();
        shape[op.number] = op.result()->size(op.number);
        return shape == op.result()->shape();
      });
    default: return false;
  }
}

// An op that a later one overwrites in place would have to be copied in every iteration anyway.
bool is_a_fill(const Op& op) {
  return op.kind == OpKind::Compute && op.result()->rank() > 0 && op.exprs[0].is_uniform();
}

class HoistInvariants : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  bool prepare(const Function& function) override {
    moved_.clear();
    hoisted_.clear();
    for_each_op(function.body, [&](const Op& op) {
      if (op.kind != OpKind::While) return;
      ValueSet inside = values_inside(op);
      find_invariants(op, op, inside);
    });
    return !moved_.empty();
  }

  // Outer loops come first, so an op moves as far out as it can.
  void find_invariants(const Op& target, const Op& loop, ValueSet& inside) {
    for (const Region& region : loop.regions) {
      for (const Op* op : region.ops) {
        if (op->kind == OpKind::While) find_invariants(target, *op, inside);
        if (!moved_.contains(op)) {
          bool is_invariant = op->regions.empty() && !is_a_fill(*op);
          if (is_invariant) for_each_use(*op, [&](Value* used, bool) { is_invariant &= !inside.contains(used); });
          if (!is_invariant || !can_run_early(*op)) continue;
          moved_.insert(op);
          hoisted_[&target].push_back(op);
        }
        for (const Value* result : op->results) inside.erase(result);
      }
    }
  }

  void rewrite(const Op& op) override {
    if (moved_.contains(&op)) return;
    if (const auto found = hoisted_.find(&op); found != hoisted_.end()) {
      for (const Op* invariant : found->second) {
        builder().set_origins(invariant->origins);
        copy(*invariant);
      }
    }
    copy(op);
  }

  std::unordered_set<const Op*> moved_;
  std::unordered_map<const Op*, std::vector<const Op*>> hoisted_;
};

}  // namespace

void hoist_invariants(Program& program) { HoistInvariants(program).run(); }

}  // namespace ingot::passes

#include "compiler/passes/simplify/dead_code.h"

#include <algorithm>
#include <unordered_set>

#include "compiler/passes/rewriter.h"

namespace ingot::passes {
namespace {

class DeadCode : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  bool prepare(const Function& function) override {
    live_ops_.clear();
    live_values_.clear();
    parents_.clear();
    for_each_op(function.body, [&](const Op& op) {
      for (const Region& region : op.regions) {
        for (const Op* nested : region.ops) parents_[nested] = &op;
      }
      if (has_effect(op)) mark(op);
    });
    for (const Value* output : function.body.yields) mark(output);
    while (!pending_.empty()) {
      const Value* value = pending_.back();
      pending_.pop_back();
      if (value->op) mark_sources(*value->op, value);
    }
    bool has_dead = false;
    for_each_op(function.body, [&](const Op& op) {
      has_dead |= !live_ops_.contains(&op);
      for (const Value* result : op.results) has_dead |= op.kind != OpKind::Call && !live_values_.contains(result);
    });
    return has_dead;
  }

  void mark(const Value* value) {
    if (value && live_values_.insert(value).second) pending_.push_back(value);
  }

  void mark(const Exprs& exprs) {
    visit(exprs, [&](const Expr& expr) {
      mark(expr.value());
      return true;
    });
  }

  void mark(const Op& op) {
    if (!live_ops_.insert(&op).second) return;
    if (const auto parent = parents_.find(&op); parent != parents_.end()) mark(*parent->second);
    if (!op.regions.empty()) {
      mark(Exprs{op.condition});
    } else if (op.kind != OpKind::Compute) {
      for_each_use(op, [&](Value* used, bool) { mark(used); });
    }
  }

  void mark_sources(const Op& op, const Value* value) {
    mark(op);
    if (op.kind == OpKind::Compute) mark(Exprs{formula_of(value)});
    if (op.kind == OpKind::Compute || !op.regions.empty()) mark(value->shape());
    if (op.regions.empty()) return;
    auto index = std::find(op.results.begin(), op.results.end(), value) - op.results.begin();
    if (index == std::ssize(op.results)) {
      index = std::find(op.arguments.begin(), op.arguments.end(), value) - op.arguments.begin();
    }
    mark(op.results[index]);
    mark(op.regions[1].yields[index]);
    mark(op.kind == OpKind::If ? op.regions[0].yields[index] : op.operands[index]);
  }

  std::vector<Type> part_types(const Op& op, size_t index) override {
    return live_values_.contains(op.results[index]) ? Rewriter::part_types(op, index) : std::vector<Type>();
  }

  void rewrite(const Op& op) override {
    if (!live_ops_.contains(&op)) return;
    if (op.kind != OpKind::Compute) return copy(op);
    Values results;
    Exprs formulas;
    for (Value* result : op.results) {
      if (!live_values_.contains(result)) continue;
      results.push_back(result);
      formulas.push_back(formula_of(result));
    }
    bind(results, builder().compute_all(map(op.domain), map(formulas)));
  }

  std::unordered_set<const Op*> live_ops_;
  std::unordered_set<const Value*> live_values_;
  std::unordered_map<const Op*, const Op*> parents_;
  std::vector<const Value*> pending_;
};

}  // namespace

void remove_dead_code(Program& program) { DeadCode(program).run(); }

}  // namespace ingot::passes

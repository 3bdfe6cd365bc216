#include "compiler/passes/simplify/merge_siblings.h"

#include <algorithm>

#include "compiler/passes/loop_analysis.h"
#include "compiler/passes/rewriter.h"

namespace ingot::passes {
namespace {

constexpr size_t kMaxResults = 6;
constexpr int kMaxWeight = 1200;
// How far ahead a sibling is looked for, which keeps the pass linear.
constexpr size_t kWindow = 24;

bool is_mergeable(const Op& op) {
  const auto is_plain = [](const Expr& formula) { return formula.dtype() == DType::F32 && !formula.has_reduce(); };
  return op.kind == OpKind::Compute && !op.domain.empty() && std::all_of(op.exprs.begin(), op.exprs.end(), is_plain);
}

int weight_of(const Op& op) {
  int weight = 0;
  for (const Expr& formula : op.exprs) weight += formula.weight();
  return weight;
}

bool fills_a_loop_variable(const Op& op, const Region& region) {
  return op.kind == OpKind::Update && is_made_by(op.operands[0], OpKind::While) &&
         std::find(region.yields.begin(), region.yields.end(), op.result()) != region.yields.end();
}

// Kernels that run as one, at the place of the last.
struct Group {
  std::vector<const Op*> ops;
  ValueSet results;
  // The computed tensors that they read element by element.
  ValueSet sources;
  int weight = 0;
  // Updates that use their results, and can run after the last: a cell's write to its TensorArray, say.
  std::vector<const Op*> followers;
  ValueSet later;

  static Exprs dense_reads(const Op& op) {
    uint32_t all_axes = 0;
    for (const Expr& axis : indices(op.domain)) all_axes |= axis.index_mask();
    Exprs reads = collect(op.exprs, ExprKind::Load);
    std::erase_if(reads, [&](const Expr& read) {
      return read.index_mask() != all_axes || !is_made_by(read.value(), OpKind::Compute);
    });
    return reads;
  }

  void add(const Op& op) {
    ops.push_back(&op);
    results.insert(op.results.begin(), op.results.end());
    for (const Expr& read : dense_reads(op)) sources.insert(read.value());
    weight += weight_of(op);
  }

  bool accepts(const Op& op) const {
    if (!is_mergeable(op) || op.domain != ops[0]->domain || results.size() + op.results.size() > kMaxResults ||
        weight + weight_of(op) > kMaxWeight) {
      return false;
    }
    if (mentions_any(op.exprs, later)) return false;
    for (const Expr& read : collect(op.exprs, ExprKind::Load)) {
      if (results.contains(read.value()) && read.args() != indices(op.domain)) return false;
    }
    const Exprs reads = dense_reads(op);
    return std::any_of(reads.begin(), reads.end(), [&](const Expr& read) {
      return results.contains(read.value()) || sources.contains(read.value());
    });
  }

  // Whether the group must have run by the time that `op` does.
  bool is_needed_by(const Op& op) const {
    bool is_needed = !op.regions.empty();
    if (is_needed) return true;
    // Moving a read past an update would turn that update into a copy.
    if (op.kind == OpKind::Update || op.kind == OpKind::Resize) {
      for (const Op* member : ops) is_needed |= mentions_any(member->exprs, {op.operands[0]});
      for (const Op* follower : followers) is_needed |= mentions_any(follower->exprs, {op.operands[0]});
    }
    for_each_use(op, [&](Value* used, bool) { is_needed |= results.contains(used) || later.contains(used); });
    return is_needed;
  }
};

class MergeSiblings : public Rewriter {
 public:
  using Rewriter::Rewriter;
  bool changed() const { return changed_; }

 private:
  void find_groups(const Region& region) {
    for (size_t i = 0; i < region.ops.size(); ++i) {
      const Op& first = *region.ops[i];
      for (const Region& nested : first.regions) find_groups(nested);
      if (!is_mergeable(first) || grouped_.contains(&first)) continue;
      Group group;
      group.add(first);
      size_t passed_followers = 0;
      for (size_t j = i + 1; j < std::min(region.ops.size(), i + kWindow); ++j) {
        const Op& next = *region.ops[j];
        if (!grouped_.contains(&next) && group.accepts(next)) {
          group.add(next);
          passed_followers = group.followers.size();
        } else if (group.is_needed_by(next)) {
          if (!fills_a_loop_variable(next, region) || grouped_.contains(&next)) break;
          group.followers.push_back(&next);
          group.later.insert(next.result());
        }
      }
      if (group.ops.size() == 1) continue;
      group.followers.resize(passed_followers);
      grouped_.insert(group.ops.begin(), group.ops.end());
      grouped_.insert(group.followers.begin(), group.followers.end());
      groups_[group.ops.back()] = group;
    }
  }

  bool prepare(const Function& function) override {
    grouped_.clear();
    groups_.clear();
    find_groups(function.body);
    changed_ |= !groups_.empty();
    return !groups_.empty();
  }

  Expr rewrite_expr(const Expr& expr, Recurse recurse) override {
    return expr.is(ExprKind::Load) && merging_.contains(expr.value()) ? recurse(formula_of(expr.value())) : Expr();
  }

  void rewrite(const Op& op) override {
    if (!grouped_.contains(&op)) return copy(op);
    const auto group = groups_.find(&op);
    if (group == groups_.end()) return;
    Values results;
    Exprs formulas;
    std::vector<Origin> origins;
    for (const Op* member : group->second.ops) {
      results.insert(results.end(), member->results.begin(), member->results.end());
      formulas.insert(formulas.end(), member->exprs.begin(), member->exprs.end());
      origins.insert(origins.end(), member->origins.begin(), member->origins.end());
    }
    merging_ = {results.begin(), results.end()};
    builder().set_origins(origins);
    bind(results, builder().compute_all(map(op.domain), map(formulas)));
    merging_.clear();
    for (const Op* follower : group->second.followers) {
      builder().set_origins(follower->origins);
      copy(*follower);
    }
  }

  bool changed_ = false;
  std::unordered_set<const Op*> grouped_;
  // By last member.
  std::unordered_map<const Op*, Group> groups_;
  ValueSet merging_;
};

}  // namespace

bool merge_siblings(Program& program) {
  MergeSiblings pass(program);
  pass.run();
  return pass.changed();
}

}  // namespace ingot::passes

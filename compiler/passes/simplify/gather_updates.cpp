#include "compiler/passes/simplify/gather_updates.h"

#include <algorithm>
#include <map>

#include "compiler/ir/walk.h"

namespace ingot::passes {

using namespace ir;

namespace {

using Ops = std::vector<Op*>;

bool any_within(const Op& op, FunctionRef<bool(const Op&)> wanted) {
  return wanted(op) || std::ranges::any_of(op.regions, [&](const Region& region) { return any_op(region, wanted); });
}

void for_each_within(const Op& op, FunctionRef<void(const Op&)> action) {
  action(op);
  for (const Region& region : op.regions) for_each_op(region, action);
}

// A loop may be cancelled.
bool may_fail(const Op& op) { return op.kind == OpKind::Check || op.kind == OpKind::Call || op.kind == OpKind::While; }

// Rearranges one region that ends in writes.
class UpdateGatherer {
 public:
  UpdateGatherer(Function& function, Region& region) : function_(function), region_(region), ops_(region.ops) {
    for (; !ops_.empty() && ops_.back()->kind == OpKind::WriteState; ops_.pop_back()) writes_.push_back(ops_.back());
    std::ranges::reverse(writes_);
  }

  void run() {
    std::unordered_set<int> written;
    const auto is_new = [&](const Op* write) { return written.insert(write->number).second; };
    if (writes_.empty() || !std::ranges::all_of(writes_, is_new)) return;
    survey();
    find_movable_formulas();
    std::map<size_t, Ops> groups;
    std::unordered_map<const Op*, Ops> writes_after;
    Ops last_writes;
    for (Op* op : ops_) {
      if (group_of_.contains(op)) groups[group(op)].push_back(op);
    }
    for (Op* write : writes_) {
      Op* maker = write->operands[0]->op;
      if (group_of_.contains(maker)) {
        groups[group(maker)].push_back(write);
      } else if (!may_follow(write, maker)) {
        last_writes.push_back(write);
      } else if (maker->kind == OpKind::If) {
        move_into_branches(*write, *maker);
      } else {
        writes_after[maker].push_back(write);
      }
    }
    Ops ordered;
    const auto append = [&](const Ops& more) { ordered.insert(ordered.end(), more.begin(), more.end()); };
    for (Op* op : ops_) {
      if (!group_of_.contains(op)) ordered.push_back(op);
      append(writes_after[op]);
    }
    for (const auto& entry : groups) append(entry.second);
    append(last_writes);
    region_.ops = ordered;
  }

 private:
  void survey() {
    for (size_t n = 0; n < ops_.size(); ++n) {
      positions_[ops_[n]] = n;
      if (any_within(*ops_[n], may_fail)) last_failure_ = n;
      for_each_within(*ops_[n], [&](const Op& op) {
        if (op.kind == OpKind::ReadState || writes_state(op)) last_access_[op.number] = n;
        if (writes_state(op)) written_earlier_.insert(op.number);
      });
    }
  }

  // Those that only lead to writes. Formulas that use one another form a group.
  void find_movable_formulas() {
    std::unordered_set<const Value*> needed_here(region_.yields.begin(), region_.yields.end());
    std::unordered_map<const Value*, Ops> movable_users;
    std::unordered_set<const Value*> is_written;
    for (const Op* write : writes_) is_written.insert(write->operands[0]);
    for (auto op = ops_.rbegin(); op != ops_.rend(); ++op) {
      const auto is_needed = [&](const Value* result) { return needed_here.contains(result); };
      const auto leads_on = [&](const Value* result) { return is_written.contains(result); };
      // A value that is not written itself moves only between two that are, or it could join unrelated updates.
      const bool is_formula = (*op)->kind == OpKind::Compute || (*op)->kind == OpKind::Update;
      const bool moves = is_formula && (*op)->results[0]->rank() > 0 &&
                         std::ranges::none_of((*op)->results, is_needed) &&
                         (std::ranges::any_of((*op)->results, leads_on) || follows_a_written_value(**op, is_written));
      if (!moves) {
        for_each_within(
            **op, [&](const Op& inner) { for_each_use(inner, [&](Value* used, bool) { needed_here.insert(used); }); });
        continue;
      }
      group_of_[*op] = *op;
      for (const Value* result : (*op)->results) {
        for (const Op* user : movable_users[result]) join(*op, user);
      }
      for_each_use(**op, [&](Value* used, bool) { movable_users[used].push_back(*op); });
    }
    // An optimiser's slots may share no more than their gradient.
    for (const auto& [value, users] : movable_users) {
      for (const Op* user : users) {
        if (value->rank() > 0 && is_made_by(value, OpKind::Compute) && value->shape() == user->domain &&
            users[0]->domain == user->domain) {
          join(users[0], user);
        }
      }
    }
  }

  static bool follows_a_written_value(const Op& op, const std::unordered_set<const Value*>& is_written) {
    return mentions(op.exprs, [&](const Value* value) { return is_written.contains(value); });
  }

  // A group is named by the position of its first op.
  const Op* leader(const Op* op) {
    while (group_of_.at(op) != op) op = group_of_[op] = group_of_.at(group_of_.at(op));
    return op;
  }
  size_t group(const Op* op) { return positions_.at(leader(op)); }
  void join(const Op* a, const Op* b) {
    if (group(a) > group(b)) std::swap(a, b);
    group_of_[leader(b)] = leader(a);
  }

  bool may_follow(const Op* write, const Op* maker) {
    const auto found = positions_.find(maker);
    if (found == positions_.end() || maker->kind == OpKind::ReadState) return false;
    return found->second >= last_failure_ && found->second > last_access_[write->number];
  }

  void move_into_branches(const Op& write, Op& branch) {
    const auto number = std::ranges::find(branch.results, write.operands[0]) - branch.results.begin();
    for (Region& side : branch.regions) {
      Value* value = side.yields[number];
      const bool is_unchanged = value && is_made_by(value, OpKind::ReadState) && value->op->number == write.number &&
                                positions_.contains(value->op) && !written_earlier_.contains(write.number);
      if (!value || is_unchanged) continue;
      Op* inner = side.ops.emplace_back(function_.new_op(OpKind::WriteState));
      *inner = write;
      inner->operands = {value};
    }
  }

  Function& function_;
  Region& region_;
  // The region's ops but for the last writes, and those writes.
  Ops ops_, writes_;
  std::unordered_map<const Op*, size_t> positions_;
  size_t last_failure_ = 0;
  // By state.
  std::unordered_map<int, size_t> last_access_;
  std::unordered_set<int> written_earlier_;
  std::unordered_map<const Op*, const Op*> group_of_;
};

void gather_in(Function& function, Region& region) {
  UpdateGatherer(function, region).run();
  for (Op* op : region.ops) {
    if (op->kind != OpKind::If) continue;
    for (Region& side : op->regions) gather_in(function, side);
  }
}

}  // namespace

void gather_updates(Program& program) {
  for (Function& function : program.functions) gather_in(function, function.body);
}

}  // namespace ingot::passes

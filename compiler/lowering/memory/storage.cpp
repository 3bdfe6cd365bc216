#include "compiler/lowering/memory/storage.h"

#include <algorithm>
#include <utility>

#include "compiler/ir/walk.h"

namespace ingot::lowering {
namespace {

// Whether the op's first operand is the start of its result, and is not read otherwise.
bool extends_first_operand(const Op& op) {
  if (op.kind != OpKind::Update && op.kind != OpKind::Resize && op.kind != OpKind::Concat) return false;
  const Shape& shape = op.result()->shape();
  if (op.kind == OpKind::Concat && !product({shape.begin(), shape.begin() + op.number}).is_one()) return false;
  int reads = 0;
  for_each_use(
      op, [&](Value* used, bool reads_data) { reads += reads_data && owner_of(used) == owner_of(op.operands[0]); });
  return reads == 1;
}

}  // namespace

StoragePlan::StoragePlan(const Function& function) : liveness_(function) {
  for (const Value* output : function.body.yields) scalars_in_memory_.insert(output);
  for_each_op(function.body, [&](const Op& op) {
    if (op.kind != OpKind::While) scalars_in_memory_.insert(op.operands.begin(), op.operands.end());
    const bool is_kernel = op.kind == OpKind::Compute && !collect(op.exprs, ExprKind::Reduce).empty();
    if (is_kernel || op.kind == OpKind::Update || op.kind == OpKind::Call)
      scalars_in_memory_.insert(op.results.begin(), op.results.end());
  });
  plan(function.body);
  // The caller may have fed an earlier output back, so no output is copied straight from an input.
  std::vector<Move>& copies = moves_[&function.body];
  for (const Value* output : function.body.yields) {
    const Value* owner = owner_of(output);
    if (owner->op || owner->constant) continue;
    copies.push_back({output, -1, static_cast<int>(storages_.size())});
    storages_.push_back({{output}, liveness_.end(function.body), liveness_.end(function.body)});
  }
}

int StoragePlan::storage_of(const Value* tensor) const {
  const auto found = storage_of_.find(owner_of(tensor));
  return found == storage_of_.end() ? -1 : found->second;
}

int StoragePlan::state_of(const Value* tensor) const {
  const auto found = state_of_.find(owner_of(tensor));
  return found == state_of_.end() ? -1 : found->second;
}

int StoragePlan::create(const Value* tensor, int position) {
  storages_.push_back({{}, position, position});
  const int storage = static_cast<int>(storages_.size()) - 1;
  join(storage, tensor);
  return storage;
}

void StoragePlan::join(int storage, const Value* tensor) {
  storage_of_[tensor] = storage;
  storages_[storage].tensors.push_back(tensor);
  storages_[storage].last = std::max(storages_[storage].last, liveness_.last_use(tensor));
}

bool StoragePlan::can_take(const Value* tensor, int position) const {
  return tensor && tensor->rank() > 0 && storage_of(tensor) >= 0 && liveness_.dies_at(tensor, position);
}

void StoragePlan::plan(const Region& region) {
  for (size_t i = 0; i < region.ops.size(); ++i) {
    const Op* op = region.ops[i];
    if (op->kind == OpKind::Compute) plan_overwrites(*op, std::span(region.ops).subspan(i + 1));
    if (i + 1 < region.ops.size() && updates_its_state(*op, *region.ops[i + 1])) {
      state_of_[op->result()] = region.ops[i + 1]->number;
    } else if (op->kind == OpKind::While) {
      plan_loop(*op);
    } else if (op->kind == OpKind::If) {
      plan_branch(*op);
    } else if (op->kind != OpKind::Reshape) {
      plan_simple(*op);
    }
  }
}

const Value* StoragePlan::overwritten_by(const Value* result) const {
  const auto found = overwritten_.find(result);
  return found == overwritten_.end() ? nullptr : found->second;
}

// An update of whole variables: the writes follow at once, and each element needs only its own old value.
void StoragePlan::plan_overwrites(const Op& op, std::span<Op* const> later) {
  const auto writes = later.first(
      std::ranges::find_if(later, [](const Op* next) { return next->kind != OpKind::WriteState; }) - later.begin());
  if (writes.empty() || product(op.domain).is_one()) return;
  const Exprs reads = collect(op.exprs, ExprKind::Load);
  for (const Op* write : writes) {
    const Value* result = write->operands[0];
    const int state = write->number;
    if (result->op != &op || state_of(result) >= 0) continue;
    const Value* old = nullptr;
    bool is_safe = !liveness_.is_written_between(state, liveness_.position(op), liveness_.position(*write) - 1) &&
                   !liveness_.is_written_between(state, liveness_.position(*write) + 1, liveness_.last_use(result));
    for (const Op* other : writes) is_safe &= state_of(other->operands[0]) != state;
    for (const Expr& read : reads) {
      if (state_of(read.value()) != state) continue;
      is_safe &=
          (!old || old == read.value()) && read.value()->shape() == op.domain && read.args() == indices(op.domain);
      old = read.value();
    }
    if (!is_safe || !old) continue;
    state_of_[result] = state;
    overwritten_[result] = old;
  }
}

// A scatter into a variable. No view of the state outlives `op`, since `next` writes it.
bool StoragePlan::updates_its_state(const Op& op, const Op& next) const {
  if (op.kind != OpKind::Update || next.kind != OpKind::WriteState || next.operands[0] != op.result()) return false;
  const Exprs reads = collect(expressions_of(op), ExprKind::Load);
  const auto is_of_the_state = [&](const Expr& read) { return state_of(read.value()) == next.number; };
  return op.result()->rank() > 0 && state_of(op.operands[0]) == next.number &&
         std::none_of(reads.begin(), reads.end(), is_of_the_state) &&
         !liveness_.is_written_between(next.number, liveness_.position(next) + 1, liveness_.last_use(op.result()));
}

void StoragePlan::plan_simple(const Op& op) {
  const int here = liveness_.position(op);
  if (extends_first_operand(op) && can_take(op.operands[0], here)) return join(storage_of(op.operands[0]), op.result());
  const auto needs_memory = [&](const Value* result) {
    return result->rank() > 0 || scalars_in_memory_.contains(result);
  };
  if (op.kind == OpKind::ReadState &&
      (!needs_memory(op.result()) || !liveness_.is_written_between(op.number, here, liveness_.last_use(op.result())))) {
    state_of_[op.result()] = op.number;
    return;
  }
  for (const Value* result : op.results) {
    if (needs_memory(result) && !overwritten_.contains(result)) create(result, here);
  }
}

void StoragePlan::plan_loop(const Op& op) {
  const int here = liveness_.position(op);
  std::vector<Move> entry;
  for (size_t i = 0; i < op.operands.size(); ++i) {
    const Value* initial = op.operands[i];
    const Value* argument = op.arguments[i];
    if (argument->rank() == 0) {
      for (const Value* scalar : {argument, static_cast<const Value*>(op.results[i])}) {
        if (scalars_in_memory_.contains(scalar)) create(scalar, liveness_.definition(scalar));
      }
      continue;
    }
    const auto is_same = [&](const Value* other) { return owner_of(other) == owner_of(initial); };
    if (can_take(initial, here) && std::count_if(op.operands.begin(), op.operands.end(), is_same) == 1) {
      join(storage_of(initial), argument);
    } else {
      entry.push_back({initial, storage_of(initial), create(argument, here)});
    }
    join(storage_of(argument), op.results[i]);
  }
  moves_[&op] = entry;
  plan(op.regions[0]);
  plan(op.regions[1]);
  plan_yields(op.regions[1], op.results);
}

void StoragePlan::plan_branch(const Op& op) {
  const int here = liveness_.position(op);
  for (const Region& region : op.regions) plan(region);
  std::unordered_set<int> taken;
  for (size_t i = 0; i < op.results.size(); ++i) {
    const Value* result = op.results[i];
    if (result->rank() == 0) {
      if (scalars_in_memory_.contains(result)) create(result, liveness_.definition(result));
      continue;
    }
    std::vector<int> candidates;
    for (const Region& region : op.regions) {
      const Value* yield = region.yields[i];
      if (can_take(yield, liveness_.end(region)) && !taken.contains(storage_of(yield)))
        candidates.push_back(storage_of(yield));
    }
    // The older one may come from outside, and be the one that an enclosing loop wants back.
    std::sort(candidates.begin(), candidates.end());
    if (candidates.size() == 2 && storages_[candidates[0]].first > here) {
      const Storage other = std::exchange(storages_[candidates[1]], {});
      for (const Value* tensor : other.tensors) join(candidates[0], tensor);
      storages_[candidates[0]].first = std::min(storages_[candidates[0]].first, other.first);
      rename(candidates[1], candidates[0], op);
    }
    if (candidates.empty()) {
      create(result, here);
    } else {
      join(candidates[0], result);
      storages_[candidates[0]].first = std::min(storages_[candidates[0]].first, liveness_.end(op.regions[0]));
    }
    taken.insert(storage_of(result));
  }
  for (const Region& region : op.regions) plan_yields(region, op.results);
}

void StoragePlan::rename(int from, int to, const Op& branch) {
  const auto rename_in = [&](const void* place) {
    for (Move& move : moves_[place]) {
      if (move.from == from) move.from = to;
      if (move.to == from) move.to = to;
    }
  };
  for (const Region& side : branch.regions) {
    for_each_op(side, [&](const Op& op) {
      if (op.kind == OpKind::While) rename_in(&op);
      for (const Region& region : op.regions) rename_in(&region);
    });
  }
}

// The moves happen as if at once, so a source that another move overwrites is first put aside.
void StoragePlan::plan_yields(const Region& region, const Values& results) {
  const int here = liveness_.end(region);
  std::vector<Move> moves;
  std::unordered_map<int, int> sources;
  std::unordered_set<int> overwritten;
  for (size_t i = 0; i < results.size(); ++i) {
    if (results[i]->rank() == 0) continue;
    const Value* yield = region.yields[i];
    const Move move{yield, yield ? storage_of(yield) : -1, storage_of(results[i]), can_take(yield, here), results[i]};
    ++sources[move.from];
    if (move.from == move.to) continue;
    moves.push_back(move);
    overwritten.insert(move.to);
  }
  std::vector<Move> ordered;
  for (Move& move : moves) {
    move.may_swap &= sources[move.from] == 1;
    if (!overwritten.contains(move.from)) continue;
    const int aside = static_cast<int>(storages_.size());
    storages_.push_back({{move.tensor}, here, here});
    ordered.push_back({move.tensor, move.from, aside, move.may_swap});
    move.from = aside;
    move.may_swap = true;
  }
  ordered.insert(ordered.end(), moves.begin(), moves.end());
  moves_[&region] = ordered;
}

}  // namespace ingot::lowering

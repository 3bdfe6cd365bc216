// Decides which tensors share memory. An update, a resize or an append takes over the memory of an operand that dies
// there, and so do loop variables and the results of branches. That is what makes a list or a growing cache cost
// only what is added to it.
#pragma once

#include <span>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "compiler/lowering/memory/liveness.h"

namespace ingot::lowering {

// Memory that holds its tensors one after another.
struct Storage {
  std::vector<const Value*> tensors;
  // Positions, as Liveness numbers them.
  int first = 0;
  int last = 0;
};

// Brings a tensor into the storage of a loop variable, a branch's result or an output.
struct Move {
  // Null if the destination's contents do not matter.
  const Value* tensor = nullptr;
  // -1 if the tensor is an input, a constant, a state or a scalar in a register.
  int from = -1;
  int to = 0;
  // Whether nothing needs `from` afterwards, so that the two may swap memory.
  bool may_swap = false;
  // The value whose shape the destination then has, for a null tensor.
  const Value* result = nullptr;
};

class StoragePlan {
 public:
  explicit StoragePlan(const Function& function);

  const Liveness& liveness() const { return liveness_; }
  const std::vector<Storage>& storages() const { return storages_; }
  // -1 for inputs, constants, views of a state, and scalars that never leave their register.
  int storage_of(const Value* tensor) const;
  // The state whose own memory holds the tensor, or -1.
  int state_of(const Value* tensor) const;
  // For a result of a Compute that goes straight into a state: the old value that the Compute reads there, or null.
  const Value* overwritten_by(const Value* result) const;
  bool is_in_place(const Op& op) const { return storage_of(op.operands[0]) == storage_of(op.result()); }
  // In order: before a loop, and at the end of a region.
  const std::vector<Move>& moves(const Op& loop) const { return moves_.at(&loop); }
  const std::vector<Move>& moves(const Region& region) const { return moves_.at(&region); }

 private:
  int create(const Value* tensor, int position);
  void join(int storage, const Value* tensor);
  bool can_take(const Value* tensor, int position) const;
  void plan(const Region& region);
  void plan_simple(const Op& op);
  void plan_overwrites(const Op& op, std::span<Op* const> later);
  bool updates_its_state(const Op& op, const Op& next) const;
  void plan_loop(const Op& op);
  void plan_branch(const Op& op);
  void rename(int from, int to, const Op& branch);
  void plan_yields(const Region& region, const Values& results);

  Liveness liveness_;
  std::vector<Storage> storages_;
  std::unordered_map<const Value*, int> storage_of_;
  std::unordered_map<const Value*, int> state_of_;
  std::unordered_map<const Value*, const Value*> overwritten_;
  std::unordered_set<const Value*> scalars_in_memory_;
  std::unordered_map<const void*, std::vector<Move>> moves_;
};

}  // namespace ingot::lowering

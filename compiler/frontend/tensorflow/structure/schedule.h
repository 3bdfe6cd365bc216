// Puts the nodes in an order to run, with the nodes of each conditional together under one branch.
#pragma once

#include <array>
#include <unordered_map>

#include "compiler/frontend/tensorflow/structure/branches.h"

namespace ingot::tf {

struct Step;
using Block = std::vector<Step>;

// A node, or a branch on `predicate`.
struct Step {
  // For a branch, its first node.
  int node = -1;
  Edge predicate;
  // The steps to run if the predicate is false, and if it is true.
  std::array<Block, 2> sides;
  // The clock when the step ends. The clock ticks at each use of a value, through the whole schedule.
  int time = 0;

  bool is_branch() const { return predicate.node >= 0; }
};

struct Schedule {
  Block main;
  struct LoopBlocks {
    Block condition, body;
  };
  std::vector<LoopBlocks> loops;
  // The clock at each value's last use, by Edge::key(). A branch yields only the values that are used after it.
  std::unordered_map<uint64_t, int> last_uses;
  // For each node, the outputs that are used.
  std::vector<std::vector<int>> used_ports;
};

Schedule make_schedule(const FlatGraph& graph, const Guards& guards);

}  // namespace ingot::tf

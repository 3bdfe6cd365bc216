// Works out when each node of a dataflow graph is alive.
#pragma once

#include <set>

#include "compiler/frontend/tensorflow/structure/sources.h"

namespace ingot::tf {

struct Literal {
  Edge predicate;
  bool side = false;

  bool operator==(const Literal&) const = default;
};

// A node is alive if all of these hold. Each predicate can be computed once those before it hold. Only the conditions
// inside the node's own loop count, as the loop runs under the others.
using Guard = std::vector<Literal>;

struct Guards {
  static constexpr int kNever = -1;
  std::vector<Guard> distinct;
  // For each node, a position in `distinct`, or kNever.
  std::vector<int> numbers;

  bool is_never_alive(int node) const { return numbers[node] == kNever; }
  const Guard& of(int node) const { return distinct[numbers[node]]; }
};

// Also splits each Merge into Feed nodes, and adds a test wherever a value that is needed may be dead.
Guards recover_branches(FlatGraph& graph, const Sources& sources, const std::set<int>& written_variables);

}  // namespace ingot::tf

// Works out under which conditions each node runs, so that Switch and Merge nodes can become if-else blocks.
#pragma once

#include <set>

#include "compiler/frontend/tensorflow/structure/sources.h"

namespace ingot::tf {

// The condition that `predicate` equals `side`.
struct Literal {
  Edge predicate;
  bool side = false;

  bool operator==(const Literal&) const = default;
};

// The conditions under which a node runs, outermost first: all must hold. A predicate may be computed only if the
// conditions before it hold. Conditions around the node's loop are left out, since they guard the loop as a whole.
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

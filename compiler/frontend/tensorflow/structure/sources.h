// Where each value really comes from, seen through identities, switches, and the Merges and loop variables that can
// only ever hold one value.
#pragma once

#include <unordered_map>

#include "compiler/frontend/tensorflow/structure/flat_graph.h"

namespace ingot::tf {

class Sources {
 public:
  Sources() = default;
  // After recover_loops(), and before recover_branches().
  explicit Sources(const FlatGraph& graph);

  Edge of(Edge edge) const;
  // Whether every iteration passes the variable on unchanged.
  bool is_invariant(const LoopVariable& variable) const { return of({variable.argument}).node != variable.argument; }

 private:
  bool settle_joins(const FlatGraph& graph, const std::vector<int>& joins);

  mutable std::unordered_map<uint64_t, Edge> aliases_;
};

// The input that an output of the node is the same value as, if there is one.
std::optional<Edge> passed_input(const FlatNode& node, int port);

}  // namespace ingot::tf

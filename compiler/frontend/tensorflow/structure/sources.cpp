// Copy propagation with trivial-phi elimination: a Merge or a loop variable whose inputs are all one value, apart from
// itself, is that value.
#include "compiler/frontend/tensorflow/structure/sources.h"

#include <algorithm>
#include <utility>

#include "compiler/frontend/limits.h"
#include "compiler/frontend/tensorflow/structure/op_kinds.h"

namespace ingot::tf {

std::optional<Edge> passed_input(const FlatNode& node, int port) {
  if (node.role == Role::Forward && port < std::ssize(node.inputs)) return node.inputs[port];
  if (node.role == Role::Switch && port < 2) return node.inputs[0];
  if (node.role != Role::Op || port != 0 || node.inputs.empty()) return std::nullopt;
  const std::string& op = node.def->op;
  if (returns_variable(op)) return node.inputs[0];
  return writes_tensor_array(op) ? std::optional(node.inputs.back()) : std::nullopt;
}

Sources::Sources(const FlatGraph& graph) {
  std::vector<int> joins;
  for (const int id : topological_order(graph)) {
    const FlatNode& node = graph[id];
    if (node.role == Role::Merge || node.role == Role::Argument) joins.push_back(id);
    for (int port = 0; const auto input = passed_input(node, port); ++port) aliases_[Edge{id, port}.key()] = *input;
  }
  // Each round sees through one more level of nested loops.
  for (int round = 0; round < kMaxNesting && settle_joins(graph, joins); ++round) {
  }
}

bool Sources::settle_joins(const FlatGraph& graph, const std::vector<int>& joins) {
  bool has_changed = false;
  for (const int id : joins) {
    const FlatNode& node = graph[id];
    const Edge self{id};
    if (aliases_.contains(self.key())) continue;
    if (node.role == Role::Merge) {
      const Edge first = of(node.inputs[0]);
      if (!std::all_of(node.inputs.begin(), node.inputs.end(), [&](Edge input) { return of(input) == first; }))
        continue;
      aliases_[self.key()] = first;
    } else {
      const Loop& loop = graph.loops[node.frame];
      const LoopVariable& variable = loop.variables[node.number];
      if (of(variable.next) != self) continue;
      aliases_[self.key()] = aliases_[Edge{loop.node, node.number}.key()] = variable.initial;
    }
    has_changed = true;
  }
  return has_changed;
}

Edge Sources::of(Edge edge) const {
  Edge source = edge;
  for (auto alias = aliases_.find(source.key()); alias != aliases_.end(); alias = aliases_.find(source.key())) {
    source = alias->second;
  }
  while (edge != source) edge = std::exchange(aliases_.at(edge.key()), source);
  return source;
}

}  // namespace ingot::tf

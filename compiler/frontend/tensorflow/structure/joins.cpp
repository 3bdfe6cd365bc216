#include "compiler/frontend/tensorflow/structure/joins.h"

#include <algorithm>

namespace ingot::tf {

std::vector<bool> find_nodes_before_joins(const FlatGraph& graph, const Sources& sources) {
  const auto is_computed = [&](Edge edge) { return graph[sources.of(edge).node].def->op != "Const"; };
  std::vector<Edge> work;
  for (const FlatNode& node : graph.nodes) {
    if (node.role == Role::Feed || (node.role == Role::Op && std::ranges::count_if(node.inputs, is_computed) > 1))
      work.insert(work.end(), node.inputs.begin(), node.inputs.end());
  }
  for (const Loop& loop : graph.loops) {
    for (const LoopVariable& variable : loop.variables) work.insert(work.end(), {variable.initial, variable.next});
  }
  std::vector<bool> is_before(graph.size());
  while (!work.empty()) {
    const int node = work.back().node;
    work.pop_back();
    if (node < 0 || is_before[node]) continue;
    is_before[node] = true;
    work.insert(work.end(), graph[node].inputs.begin(), graph[node].inputs.end());
  }
  return is_before;
}

}  // namespace ingot::tf

// Prunes and inlines in one walk back from the outputs, so that what is dead is never looked at.
// If, Case and While become Switch, Merge and the other dataflow nodes, and one recovery then serves both forms.
#pragma once

#include <set>

#include "compiler/frontend/tensorflow/structure/flat_graph.h"
#include "compiler/frontend/tensorflow/structure/graph_index.h"

namespace ingot::tf {

struct Endpoints {
  // Where the graph is cut. Feed k becomes a node of Role::Input and number k, if it is live.
  std::vector<TensorName> feeds;
  std::vector<TensorName> fetches;
  // Nodes of the main graph that run for their effects.
  std::vector<std::string> targets;
  // Assignments that do nothing, even if they are live. May be null.
  const std::set<const Node*>* skipped = nullptr;
};

FlatGraph flatten(const GraphIndex& index, const Endpoints& endpoints);

}  // namespace ingot::tf

// Where two computed tensors meet, their sizes must be seen to agree for the code to be fast.
#pragma once

#include "compiler/frontend/tensorflow/structure/sources.h"

namespace ingot::tf {

// For each node, whether something that follows from it meets another computed tensor, or goes round a loop.
std::vector<bool> find_nodes_before_joins(const FlatGraph& graph, const Sources& sources);

}  // namespace ingot::tf

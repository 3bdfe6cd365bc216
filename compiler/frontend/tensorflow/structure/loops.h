// Finds the loops of a dataflow graph by its edges alone; frame names are only used in messages.
#pragma once

#include "compiler/frontend/tensorflow/structure/flat_graph.h"

namespace ingot::tf {

// Fills graph.loops and each node's frame, and leaves a graph without back edges. Each loop becomes one node of the
// frame around it, which runs after the loop's Enters and before its Exits. Nodes inside use outer values directly.
void recover_loops(FlatGraph& graph);

}  // namespace ingot::tf

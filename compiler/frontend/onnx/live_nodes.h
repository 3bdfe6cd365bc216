// Which nodes the outputs need, and an order to run them in.
#pragma once

#include <set>

#include "compiler/frontend/custom_op.h"
#include "compiler/frontend/inspect.h"
#include "compiler/frontend/onnx/model.h"

namespace ingot::onnx {

using NodeList = std::vector<const Node*>;

std::vector<std::string> names_of(const std::vector<Declaration>& declarations);

// In the file's order, unless that uses a value before making it. What makes a `fed` value is not needed.
// Throws UserError for a cycle, or a value that two nodes make.
NodeList live_nodes(const Graph& graph, const std::vector<std::string>& outputs, const std::set<std::string>& fed = {});

// The function that --custom-op binds to the node's op, named with its domain or without. Null if there is none.
const CustomOp* custom_op_of(const Node& node, const CustomOps& custom_ops);

// Some nodes, with all the subgraphs and local functions that they reach.
struct Census {
  // A function's nodes count once for each call.
  int64_t node_count = 0;
  int64_t constant_bytes = 0;
  // Sorted by op.
  std::vector<OpSummary> ops;
  std::vector<LoopSummary> loops;
};

// `nodes` belong to the main graph. Throws UserError for recursion, and past the limits on nodes and depth.
Census take_census(const Model& model, const NodeList& nodes, const CustomOps& custom_ops);

}  // namespace ingot::onnx

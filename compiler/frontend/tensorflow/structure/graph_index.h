// Finds nodes, tensors and functions by the names that files use for them.
#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "compiler/frontend/custom_op.h"
#include "compiler/frontend/tensorflow/graph.h"

namespace ingot::tf {

// "node", "node:1" or "^node", parsed.
struct TensorName {
  std::string node;
  int port = 0;
  bool is_control = false;
  // For a node inside a function: the calls that lead to it from the main graph, outermost first.
  std::vector<const Node*> calls;
  // In place of `port`, where a function names an output of an op that Ingot does not know.
  std::string output;

  static TensorName parse(std::string_view text);
  bool operator==(const TensorName&) const = default;
};

class NodeIndex {
 public:
  explicit NodeIndex(const std::vector<Node>& nodes);

  const std::vector<Node>& nodes() const { return *nodes_; }
  // Null if there is none. Refuses a name that two nodes have.
  const Node* find(std::string_view name) const;
  std::vector<std::string> names() const;
  // The nodes that NoOps such as init_all_tables stand for, in order. Any other node stands for itself.
  std::vector<std::string> ungroup(const std::vector<std::string>& groups) const;
  const std::vector<const Node*>& nodes_with_effects() const { return nodes_with_effects_; }
  // Whether any node is a Switch or an Enter.
  bool has_dataflow_control() const { return has_dataflow_control_; }

 private:
  const std::vector<Node>* nodes_;
  // Null for a name that is taken twice.
  std::unordered_map<std::string_view, const Node*> by_name_;
  std::vector<const Node*> nodes_with_effects_;
  bool has_dataflow_control_ = false;
};

class GraphIndex {
 public:
  GraphIndex(const Graph& graph, CustomOps custom_ops);

  const Graph& graph() const { return graph_; }
  const CustomOps& custom_ops() const { return custom_ops_; }
  const NodeIndex& main() const { return main_; }
  const NodeIndex& body(const FunctionDef& function) const;
  const FunctionDef* find_function(std::string_view name) const;
  // The function that the node calls and its attributes. Empty for other nodes, loops and branches among them.
  std::optional<FunctionAttr> callee_of(const Node& node) const;
  // The main graph, or the body of the function that the tensor is in.
  const NodeIndex& nodes_around(const TensorName& tensor) const;
  const Node* find(const TensorName& tensor) const { return nodes_around(tensor).find(tensor.node); }

  // The ports that one named output of a node takes up.
  struct Ports {
    int first = 0;
    int count = 1;
  };
  // For "node:output:index" in a function's body. Throws UserError if the op has no such output.
  Ports output_ports(const Node& node, std::string_view output) const;

 private:
  const Graph& graph_;
  CustomOps custom_ops_;
  NodeIndex main_;
  mutable std::unordered_map<const FunctionDef*, NodeIndex> bodies_;
};

// How many tensors a function's argument or result stands for, under the caller's attributes.
int tensor_count(const FunctionArgument& argument, const Attrs& attrs);

}  // namespace ingot::tf

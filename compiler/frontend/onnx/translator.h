// Imports the nodes of a graph in order, and those of the subgraphs and local functions that they reach.
#pragma once

#include <span>
#include <unordered_map>

#include "compiler/frontend/import_budget.h"
#include "compiler/frontend/onnx/item.h"
#include "compiler/frontend/onnx/live_nodes.h"
#include "compiler/frontend/onnx/tensor_reader.h"

namespace ingot::onnx {

// The main graph, or one call of a local function.
struct CallFrame {
  const Opsets& opsets;
  // What the call gives, over the function's defaults.
  std::map<std::string, const Attribute*, std::less<>> attributes = {};
  // Goes before the names of its nodes: "block1/".
  std::string prefix = {};
};

// The values that a graph has so far. A subgraph also sees those of the graphs around it.
struct Scope {
  const Graph& graph;
  const CallFrame& frame;
  const Scope* outer = nullptr;
  std::unordered_map<std::string, Item> items = {};
};

// What is imported after a graph, from its outputs. It may be called in each branch of an If inside that graph.
using Continuation = FunctionRef<Items(const Items&)>;
inline constexpr auto kEndHere = [](const Items& outputs) { return outputs; };

class Translator {
 public:
  Translator(const Model& model, const CustomOps& custom_ops, TensorReader& reader, ir::Builder& builder,
             int64_t node_count);

  ir::Builder& builder() { return *b_; }
  // For a second version of the function, which shares the constants and generators of the first.
  void set_builder(ir::Builder& builder) { b_ = &builder; }

  // Adds the nodes' outputs to the scope, and gives the named values.
  Items run(Scope& scope, std::span<const Node* const> nodes, const std::vector<std::string>& outputs,
            Continuation rest = kEndHere);
  // There must be no more arguments than the graph has inputs.
  Items run_graph(Scope scope, const Items& arguments, Continuation rest = kEndHere);
  // Each tensor is decoded once.
  Item constant(const StoredTensor& tensor);
  // The generator of the node with this name: made on first use.
  int random_state(const std::string& name, uint64_t seed);

 private:
  Item look_up(const Scope& scope, const std::string& name, const Node* user);
  Items import_node(const Scope& scope, const Node& node);
  Items call_function(const Scope& scope, const Node& node, const LocalFunction& function, const Items& arguments);
  Items run_in_each_branch(const Scope& scope, std::span<const Node* const> nodes,
                           const std::vector<std::string>& outputs, Continuation rest);

  const Model& model_;
  const CustomOps& custom_ops_;
  TensorReader& reader_;
  ir::Builder* b_;
  std::map<const Graph*, NodeList> live_;
  std::map<const StoredTensor*, Item> constants_;
  std::map<std::string, int> random_states_;
  ImportBudget budget_;
  int depth_ = 0;
};

}  // namespace ingot::onnx

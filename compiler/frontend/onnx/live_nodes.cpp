// A depth-first search from the outputs, with its own stack, since a chain of nodes may be very long.
#include "compiler/frontend/onnx/live_nodes.h"

#include <fmt/core.h>
#include <unordered_map>

#include "compiler/frontend/limits.h"
#include "compiler/frontend/onnx/op_table.h"
#include "compiler/frontend/onnx/tensor_reader.h"
#include "compiler/support/error.h"

namespace ingot::onnx {

namespace {

class NodeSorter {
 public:
  NodeSorter(const Graph& graph, const std::set<std::string>& fed) : graph_(graph) {
    for (size_t n = 0; n < graph.nodes.size(); ++n) {
      for (const std::string& name : graph.nodes[n].outputs) {
        if (name.empty() || fed.contains(name) || makers_.emplace(name, n).second) continue;
        throw UserError(fmt::format("the model is damaged: '{}' is made twice, the second time by {}", name,
                                    describe(graph.nodes[n])));
      }
    }
  }

  NodeList sort(const std::vector<std::string>& outputs) {
    marks_.assign(graph_.nodes.size(), Mark::New);
    for (const std::string& name : outputs) {
      if (const auto found = makers_.find(name); found != makers_.end()) visit(found->second);
    }
    // A second search, from each live node in turn, keeps the file's order.
    const std::vector<Mark> live = std::exchange(marks_, std::vector(marks_.size(), Mark::New));
    order_.clear();
    for (size_t n = 0; n < live.size(); ++n) {
      if (live[n] == Mark::Done) visit(n);
    }
    return order_;
  }

 private:
  enum class Mark : uint8_t { New, Open, Done };

  void visit(size_t root) {
    if (marks_[root] != Mark::New) return;
    marks_[root] = Mark::Open;
    // Each open node, and how many of its inputs and captures have been followed.
    for (std::vector<std::pair<size_t, size_t>> stack = {{root, 0}}; !stack.empty();) {
      const size_t current = stack.back().first, next = stack.back().second++;
      const Node& node = graph_.nodes[current];
      if (next == node.inputs.size() + node.captures.size()) {
        marks_[current] = Mark::Done;
        order_.push_back(&node);
        stack.pop_back();
        continue;
      }
      const auto maker =
          makers_.find(next < node.inputs.size() ? node.inputs[next] : node.captures[next - node.inputs.size()]);
      if (maker == makers_.end() || marks_[maker->second] == Mark::Done) continue;
      if (marks_[maker->second] == Mark::Open) {
        throw UserError(fmt::format("the model is damaged: {} is part of a cycle", describe(node)));
      }
      marks_[maker->second] = Mark::Open;
      stack.emplace_back(maker->second, 0);
    }
  }

  const Graph& graph_;
  std::unordered_map<std::string_view, size_t> makers_;
  std::vector<Mark> marks_;
  NodeList order_;
};

class CensusTaker {
 public:
  CensusTaker(const Model& model, const CustomOps& custom_ops) : model_(model), custom_ops_(custom_ops) {}

  Census take(const NodeList& nodes) {
    add_nodes(model_.graph, nodes, 0);
    for (const auto& [name, op] : ops_) census_.ops.push_back(op);
    return census_;
  }

 private:
  void add_nodes(const Graph& graph, const NodeList& nodes, int depth) {
    if (depth > kMaxCallDepth) {
      throw UserError(
          fmt::format("the model's functions and subgraphs are recursive, or more than {} deep", kMaxCallDepth));
    }
    for (const Node* node : nodes) {
      if (++census_.node_count > kMaxLiveNodes) {
        throw UserError(fmt::format("the model has more than {} nodes once its functions are inlined", kMaxLiveNodes));
      }
      add_constants(graph, *node);
      std::vector<const Graph*> inner = subgraphs_of(*node);
      const bool is_custom = custom_op_of(*node, custom_ops_) != nullptr;
      if (const LocalFunction* function = is_custom ? nullptr : model_.function_of(*node)) {
        inner.push_back(&function->body);
      } else {
        const bool is_supported = is_custom || op_table().find(node->op) != nullptr;
        ++ops_.try_emplace(node->op, OpSummary{node->op, 0, node->name, is_supported}).first->second.count;
      }
      if (node->op == "Loop" || node->op == "Scan") {
        census_.loops.push_back({node->name, "functional", static_cast<int>(node->outputs.size())});
      }
      for (const Graph* body : inner) {
        const auto [entry, is_new] = live_.try_emplace(body);
        if (is_new) entry->second = live_nodes(*body, names_of(body->outputs));
        add_nodes(*body, entry->second, depth + 1);
      }
    }
  }

  void add_constants(const Graph& graph, const Node& node) {
    const auto add = [&](const StoredTensor& tensor) {
      if (counted_.insert(&tensor).second) census_.constant_bytes += std::min(decoded_bytes(tensor), INT64_MAX >> 24);
    };
    for (const auto* names : {&node.inputs, &node.captures}) {
      for (const std::string& name : *names) {
        if (const auto found = graph.initializers.find(name); found != graph.initializers.end()) add(found->second);
      }
    }
    for (const auto& [name, attribute] : node.attributes) {
      if (const auto* tensor = std::get_if<StoredTensor>(&attribute.value)) add(*tensor);
    }
  }

  const Model& model_;
  const CustomOps& custom_ops_;
  Census census_;
  std::map<std::string, OpSummary> ops_;
  std::map<const Graph*, NodeList> live_;
  std::set<const StoredTensor*> counted_;
};

}  // namespace

std::vector<std::string> names_of(const std::vector<Declaration>& declarations) {
  std::vector<std::string> names;
  for (const Declaration& declared : declarations) names.push_back(declared.name);
  return names;
}

NodeList live_nodes(const Graph& graph, const std::vector<std::string>& outputs, const std::set<std::string>& fed) {
  return NodeSorter(graph, fed).sort(outputs);
}

const CustomOp* custom_op_of(const Node& node, const CustomOps& custom_ops) {
  auto found = custom_ops.find(node.op);
  if (found == custom_ops.end() && !node.domain.empty())
    found = custom_ops.find(node.op.substr(node.domain.size() + 1));
  return found == custom_ops.end() ? nullptr : &found->second;
}

Census take_census(const Model& model, const NodeList& nodes, const CustomOps& custom_ops) {
  return CensusTaker(model, custom_ops).take(nodes);
}

}  // namespace ingot::onnx

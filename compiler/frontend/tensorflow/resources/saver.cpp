#include "compiler/frontend/tensorflow/resources/saver.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "compiler/frontend/tensorflow/structure/op_kinds.h"
#include "compiler/frontend/tensorflow/structure/sources.h"

namespace ingot::tf {
namespace {

bool is_restore(std::string_view op) { return op == "RestoreV2" || op == "RestoreSlice" || op == "Restore"; }

bool loads_resource(std::string_view op) {
  return op == "Assign" || op == "AssignVariableOp" || op.starts_with("LookupTableImport");
}

class RestoreGraph {
 public:
  explicit RestoreGraph(FlatGraph flat) : graph(std::move(flat)), sources_(graph) {}

  const FlatNode& source(Edge edge) const { return graph[sources_.of(edge).node]; }

  // Empty unless the node's values come from the checkpoint, under keys that are constants.
  std::optional<Restoration> follow(const FlatNode& load) {
    Restoration found{load.def->name};
    std::set<uint64_t> seen;
    bool is_in_main_graph = !load.function;
    for (std::vector work(load.inputs.rbegin(), load.inputs.rend() - 1); !work.empty();) {
      const Edge edge = sources_.of(work.back());
      work.pop_back();
      if (!seen.insert(edge.key()).second) continue;
      const FlatNode& node = graph[edge.node];
      if (node.role != Role::Op || !is_restore(node.def->op)) {
        found.is_computed = true;
        work.insert(work.end(), node.inputs.rbegin(), node.inputs.rend());
        continue;
      }
      const auto key = node.inputs.size() > 1 ? string_at(node.inputs[1], edge.port) : std::nullopt;
      const auto slice = node.inputs.size() > 2 ? string_at(node.inputs[2], edge.port) : "";
      if (!key || !slice) return std::nullopt;
      const bool may_reshape = load.def->op == "Assign" && !load.def->get<bool>("validate_shape", true);
      found.tensors.push_back({*key, *slice, may_reshape});
      found.sources.push_back({node.def->name, edge.port});
      is_in_main_graph &= !node.function;
    }
    if (found.tensors.empty() || (found.is_computed && !is_in_main_graph)) return std::nullopt;
    return found;
  }

  const FlatGraph graph;

 private:
  std::optional<std::string> string_at(Edge edge, int position) {
    const Node& node = *source(edge).def;
    if (node.op != "Const") return std::nullopt;
    if (!constants_.contains(&node)) constants_[&node] = node.get<TensorAttr>("value").decode();
    const Array& strings = constants_[&node];
    if (strings.dtype() != DType::String || position >= strings.size()) return std::nullopt;
    return std::string(strings.string_at(position));
  }

  Sources sources_;
  std::map<const Node*, Array> constants_;
};

}  // namespace

std::string resource_key(const FlatNode& node) {
  // The name that TensorFlow 2 gives to every resource that has none.
  constexpr std::string_view kAnonymous = "cd2c89b7-88b7-44c8-ad83-06c2a9158347";
  const Node& def = *node.def;
  const auto shared = def.get<std::string>("shared_name", "");
  const std::string kind = is_table(def.op) ? "table" : "variable";
  const std::string scope = fmt::format("{}\n{}\n", kind, def.get<std::string>("container", ""));
  const bool is_private = !def.get<bool>("use_node_name_sharing", false) && node.function;
  if (!shared.empty() && shared != kAnonymous) return scope + shared;
  return scope + def.name + (is_private ? "\n" + node.function->name : "");
}

bool is_own_initialiser(const Node& node) {
  if ((node.op != "Assign" && node.op != "AssignVariableOp") || node.inputs.empty()) return false;
  const std::string variable = TensorName::parse(node.inputs[0]).node;
  return node.name == variable + "/Assign" || node.name == variable + "/AssignVariableOp";
}

std::vector<std::string> find_restoring_nodes(const NodeIndex& nodes) {
  std::set<const Node*> reached;
  for (const Node& node : nodes.nodes()) {
    if (is_restore(node.op)) reached.insert(&node);
  }
  if (reached.empty()) return {};
  std::multimap<std::string, const Node*> consumers;
  for (const Node& node : nodes.nodes()) {
    for (const std::string& input : node.inputs) {
      if (!input.starts_with('^')) consumers.emplace(TensorName::parse(input).node, &node);
    }
  }
  for (std::vector work(reached.begin(), reached.end()); !work.empty();) {
    const auto [first, last] = consumers.equal_range(work.back()->name);
    work.pop_back();
    for (auto use = first; use != last; ++use) {
      if (reached.insert(use->second).second && !loads_resource(use->second->op)) work.push_back(use->second);
    }
  }
  std::vector<std::string> names;
  for (const Node* node : reached) {
    if (loads_resource(node->op)) names.push_back(node->name);
  }
  return names;
}

std::multimap<std::string, Restoration> read_saver(const GraphIndex& index, const std::vector<std::string>& targets) {
  std::multimap<std::string, Restoration> restorations;
  RestoreGraph restore(flatten(index, {.targets = targets}));
  for (const FlatNode& node : restore.graph.nodes) {
    if (node.role != Role::Op || !loads_resource(node.def->op) || node.inputs.size() < 2) continue;
    const FlatNode& resource = restore.source(node.inputs[0]);
    if (!is_variable(resource.def->op) && !is_table(resource.def->op)) continue;
    if (auto found = restore.follow(node)) restorations.emplace(resource_key(resource), std::move(*found));
  }
  return restorations;
}

}  // namespace ingot::tf

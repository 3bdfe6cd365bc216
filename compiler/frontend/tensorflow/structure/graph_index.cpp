// Name lookup in the main graph and in function bodies.
#include "compiler/frontend/tensorflow/structure/graph_index.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <set>

#include "compiler/frontend/limits.h"
#include "compiler/frontend/tensorflow/op_table.h"
#include "compiler/frontend/tensorflow/structure/op_kinds.h"

namespace ingot::tf {
namespace {

// An integer attribute's value or a list's length, or 0 for one that was left out as the default.
int count_in(const Attrs& attrs, std::string_view name) {
  const auto found = attrs.find(name);
  if (found == attrs.end()) return 0;
  int64_t count = 0;
  if (const auto* number = std::get_if<int64_t>(&found->second.value)) count = *number;
  if (const auto* list = std::get_if<std::vector<Attr>>(&found->second.value)) count = std::ssize(*list);
  if (count < 0 || count > kMaxNodeOutputs) {
    throw UserError(
        fmt::format("attribute '{}' asks for a list of {} tensors, and the limit is {}", name, count, kMaxNodeOutputs));
  }
  return static_cast<int>(count);
}

}  // namespace

TensorName TensorName::parse(std::string_view text) {
  if (text.starts_with('^')) return {std::string(text.substr(1)), 0, true};
  const size_t colon = text.rfind(':');
  if (colon != std::string_view::npos) {
    int port = 0;
    const char* end = text.data() + text.size();
    const auto parsed = std::from_chars(text.data() + colon + 1, end, port);
    if (parsed.ec == std::errc() && parsed.ptr == end && port >= 0) return {std::string(text.substr(0, colon)), port};
  }
  return {std::string(text)};
}

NodeIndex::NodeIndex(const std::vector<Node>& nodes) : nodes_(&nodes) {
  by_name_.reserve(nodes.size());
  for (const Node& node : nodes) {
    const auto [entry, is_new] = by_name_.emplace(node.name, &node);
    if (!is_new) entry->second = nullptr;
    if (has_effect(node.op)) nodes_with_effects_.push_back(&node);
    has_dataflow_control_ |= node.op.ends_with("Switch") || node.op.ends_with("Enter") || node.op == "_SwitchN";
  }
}

const Node* NodeIndex::find(std::string_view name) const {
  const auto found = by_name_.find(name);
  if (found == by_name_.end()) return nullptr;
  if (!found->second) throw UserError(fmt::format("two nodes are named '{}'", name)).help("rename one of them");
  return found->second;
}

std::vector<std::string> NodeIndex::names() const {
  std::vector<std::string> all;
  for (const Node& node : *nodes_) all.push_back(node.name);
  return all;
}

std::vector<std::string> NodeIndex::ungroup(const std::vector<std::string>& groups) const {
  std::vector<std::string> members;
  std::set<const Node*> seen;
  for (std::vector<std::string> work(groups.rbegin(), groups.rend()); !work.empty();) {
    const Node* node = find(TensorName::parse(work.back()).node);
    work.pop_back();
    if (!node || !seen.insert(node).second) continue;
    if (node->op == "NoOp") work.insert(work.end(), node->inputs.rbegin(), node->inputs.rend());
    if (node->op != "NoOp") members.push_back(node->name);
  }
  return members;
}

GraphIndex::GraphIndex(const Graph& graph, CustomOps custom_ops)
    : graph_(graph), custom_ops_(std::move(custom_ops)), main_(graph.nodes) {}

const NodeIndex& GraphIndex::body(const FunctionDef& function) const {
  return bodies_.try_emplace(&function, function.nodes).first->second;
}

const FunctionDef* GraphIndex::find_function(std::string_view name) const {
  const auto found = graph_.functions.find(name);
  return found == graph_.functions.end() ? nullptr : &found->second;
}

std::optional<FunctionAttr> GraphIndex::callee_of(const Node& node) const {
  if (custom_ops_.contains(node.op)) return std::nullopt;
  if (find_function(node.op)) return FunctionAttr{node.op, node.attrs};
  if (node.op != "PartitionedCall" && node.op != "StatefulPartitionedCall") return std::nullopt;
  return node.get<FunctionAttr>("f");
}

const NodeIndex& GraphIndex::nodes_around(const TensorName& tensor) const {
  return tensor.calls.empty() ? main_ : body(*find_function(callee_of(*tensor.calls.back()).value().name));
}

GraphIndex::Ports GraphIndex::output_ports(const Node& node, std::string_view output) const {
  std::vector<std::pair<std::string_view, int>> outputs;
  if (const auto custom = custom_ops_.find(node.op); custom != custom_ops_.end()) {
    if (custom->second.results.size() == 1) return {};
    for (const CustomResult& result : custom->second.results) outputs.emplace_back(result.name, 1);
    const auto is_unnamed = [](const auto& entry) { return entry.first.empty(); };
    if (std::all_of(outputs.begin(), outputs.end(), is_unnamed)) {
      throw UserError(
          fmt::format("{} is inside a function, which asks for its output '{}' by name", describe(node), output))
          .help(fmt::format("name the results in --custom-op, as in '{}=in0'", output));
    }
  } else if (const FunctionDef* function = find_function(node.op)) {
    for (const FunctionArgument& result : function->outputs) {
      outputs.emplace_back(result.name, tensor_count(result, node.attrs));
    }
  } else if (const OpEntry* entry = op_table().find(node.op)) {
    for (const std::string_view spec : entry->outputs) {
      const size_t star = spec.find('*');
      outputs.emplace_back(spec.substr(0, star), star == spec.npos ? 1 : count_in(node.attrs, spec.substr(star + 1)));
    }
  }
  if (outputs.empty()) return {};
  int first = 0;
  for (const auto& [name, count] : outputs) {
    if (name == output) return {first, count};
    first += count;
  }
  throw UserError(fmt::format("{} has no output named '{}'", describe(node), output));
}

int tensor_count(const FunctionArgument& argument, const Attrs& attrs) {
  const std::string& attr = argument.number_attr.empty() ? argument.type_list_attr : argument.number_attr;
  return attr.empty() ? 1 : count_in(attrs, attr);
}

}  // namespace ingot::tf

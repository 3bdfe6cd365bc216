// Follows handles back to the nodes that made them.
#include "compiler/frontend/tensorflow/structure/resource_uses.h"

#include <unordered_set>

#include "compiler/frontend/tensorflow/op_table.h"
#include "compiler/frontend/tensorflow/ops/training/traits.h"
#include "compiler/frontend/tensorflow/structure/op_kinds.h"

namespace ingot::tf {
namespace {

bool is_op(const FlatNode& node, std::string_view op, size_t input_count) {
  return node.role == Role::Op && node.def->op == op && node.inputs.size() == input_count;
}

// Whether it is a variable of the loop `frame` that moves by a constant, and so has no value twice.
bool is_counter(const FlatGraph& graph, const Sources& sources, Edge edge, int frame) {
  const Edge source = sources.of(edge);
  const FlatNode& argument = graph[source.node];
  if (argument.role != Role::Argument || argument.frame != frame) return false;
  const FlatNode& step = graph[sources.of(graph.loops[frame].variables[argument.number].next).node];
  if (!is_op(step, "Add", 2) && !is_op(step, "AddV2", 2) && !is_op(step, "Sub", 2)) return false;
  return sources.of(step.inputs[0]) == source && constant_int(graph, sources, step.inputs[1]).value_or(0) != 0;
}

// Whether the op touches no element of the array twice while that array lives.
bool touches_once(const FlatGraph& graph, const Sources& sources, const FlatNode& node, int array) {
  const bool takes_one = touches_one_element(node.def->op);
  const bool takes_many = touches_listed_elements(node.def->op);
  if ((takes_one || takes_many) && node.inputs.size() < 2) return false;
  if (node.frame == graph[array].frame) return !takes_many || is_op(graph[sources.of(node.inputs[1]).node], "Range", 3);
  return takes_one && node.frame != kTopFrame && graph[graph.loops[node.frame].node].frame == graph[array].frame &&
         is_counter(graph, sources, node.inputs[1], node.frame);
}

// Calls `found` with each node that one of the handles may come from.
template <typename Found>
void trace(const FlatGraph& graph, const Sources& sources, std::vector<Edge> handles, Found found) {
  std::unordered_set<uint64_t> seen;
  while (!handles.empty()) {
    const Edge source = sources.of(handles.back());
    handles.pop_back();
    if (!seen.insert(source.key()).second) continue;
    const FlatNode& node = graph[source.node];
    if (node.role == Role::Merge || node.role == Role::Read) {
      handles.insert(handles.end(), node.inputs.begin(), node.inputs.end());
    } else if (node.role == Role::Loop) {
      handles.push_back({graph.loops[node.number].variables[source.port].argument});
    } else if (node.role == Role::Argument) {
      const LoopVariable& variable = graph.loops[node.frame].variables[node.number];
      handles.insert(handles.end(), {variable.initial, variable.next});
    } else {
      found(source.node);
    }
  }
}

bool has_traits(const FlatNode& node, Traits traits) {
  return node.role == Role::Op && !node.inputs.empty() && op_table().has_traits(node.def->op, traits);
}

void find_gradient_arrays(const FlatGraph& graph, const Sources& sources, ResourceUses& uses) {
  const auto source_node = [&](const FlatNode& node, size_t input) { return sources.of(node.inputs[input]).node; };
  std::map<int, int> pushed;
  for (const FlatNode& node : graph.nodes) {
    if (!has_traits(node, kPushes) || node.inputs.size() < 2) continue;
    // Each pop will stand for a new array, so each push must have had one.
    if (graph[source_node(node, 1)].frame == node.frame) pushed[source_node(node, 0)] = source_node(node, 1);
  }
  std::map<std::pair<int, std::string>, int> firsts;
  const auto add = [&](int id, int parent, const std::string& purpose) {
    if (uses.makers.contains(parent)) parent = uses.makers[parent];
    uses.makers[id] = firsts.try_emplace({parent, purpose}, id).first->second;
    uses.parent_arrays[uses.makers[id]] = parent;
  };
  for (const int id : topological_order(graph)) {
    const FlatNode& node = graph[id];
    if (has_traits(node, kPops) && node.def->get("elem_type", DataType::Invalid) == DataType::Resource) {
      const auto found = pushed.find(source_node(node, 0));
      // A loop pushes an array once for each inner loop that uses it.
      if (found != pushed.end()) add(id, found->second, std::to_string(node.frame));
    }
    if (!has_traits(node, kGivesGradientArray)) continue;
    add(id, source_node(node, 0), "of " + node.def->get<std::string>("source"));
  }
}

}  // namespace

ResourceUses find_resource_uses(const FlatGraph& graph, const Sources& sources) {
  ResourceUses uses;
  std::vector<Edge> written_variables;
  std::vector<Edge> uncertain_arrays;
  std::set<std::pair<int, bool>> touched;
  for (const FlatNode& node : graph.nodes) {
    if (node.role != Role::Op || node.inputs.empty()) continue;
    if (writes_variable(node.def->op)) written_variables.push_back(node.inputs[0]);
    if (has_traits(node, kWritesSlots)) {
      const auto slots = node.inputs.begin() + 1;
      written_variables.insert(written_variables.end(), slots, node.inputs.end());
    }
    const bool writes = writes_tensor_array(node.def->op);
    if (!writes && !reads_tensor_array(node.def->op)) continue;
    const int array = sources.of(node.inputs[0]).node;
    if (graph[array].role != Role::Op) {
      uncertain_arrays.push_back(node.inputs[0]);
      continue;
    }
    if (touched.emplace(array, writes).second && touches_once(graph, sources, node, array)) continue;
    (writes ? uses.arrays[array].may_write_twice : uses.arrays[array].may_read_twice) = true;
  }
  trace(graph, sources, uncertain_arrays, [&](int array) { uses.arrays[array] = {true, true}; });
  trace(graph, sources, written_variables, [&](int node) {
    if (graph[node].role == Role::Op && is_variable(graph[node].def->op)) uses.written.insert(node);
  });
  find_gradient_arrays(graph, sources, uses);
  return uses;
}

std::optional<int64_t> constant_int(const FlatGraph& graph, const Sources& sources, Edge edge) {
  const FlatNode& node = graph[sources.of(edge).node];
  if (!is_op(node, "Const", 0)) return std::nullopt;
  const auto value = node.def->get<TensorAttr>("value");
  const auto dtype = to_dtype(value.type);
  return value.shape.empty() && dtype && is_integer(*dtype) ? std::optional(value.decode().int_at(0)) : std::nullopt;
}

bool counts_from_zero(const FlatGraph& graph, const Sources& sources, Edge edge) {
  const FlatNode& node = graph[sources.of(edge).node];
  return is_op(node, "Range", 3) && constant_int(graph, sources, node.inputs[0]) == 0 &&
         constant_int(graph, sources, node.inputs[2]) == 1;
}

}  // namespace ingot::tf

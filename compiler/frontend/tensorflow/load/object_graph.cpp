// As TensorFlow does, walks the model's objects and the checkpoint's side by side, pairing children of the same name.
#include "compiler/frontend/tensorflow/load/object_graph.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "compiler/support/error.h"

namespace ingot::tf {
namespace {

using Object = proto::ObjectGraph::Object;

const Object* object_at(const proto::ObjectGraph& objects, int id) {
  return id >= 0 && id < objects.nodes_size() ? &objects.nodes(id) : nullptr;
}

proto::ObjectGraph read_stored_objects(const Checkpoint* checkpoint) {
  constexpr const char* kKey = "_CHECKPOINTABLE_OBJECT_GRAPH";
  proto::ObjectGraph stored;
  if (!checkpoint || !checkpoint->entries().contains(kKey)) return stored;
  const Array bytes = checkpoint->read(kKey);
  if (bytes.dtype() != DType::String || bytes.size() != 1 || !stored.ParseFromString(std::string(bytes.string_at(0)))) {
    throw UserError(fmt::format("checkpoint '{}' is damaged: its list of objects does not parse", checkpoint->path()));
  }
  return stored;
}

// A name as it is written in a key.
std::string escaped(std::string_view name) {
  std::string text;
  for (const char letter : name) text += letter == '.' ? ".." : letter == '/' ? ".S" : std::string(1, letter);
  return text;
}

class Pairing {
 public:
  Pairing(const proto::ObjectGraph& objects, const Checkpoint* checkpoint)
      : objects_(objects), stored_(read_stored_objects(checkpoint)) {
    if (objects.nodes().empty()) return;
    routes_[0] = {};
    for (std::vector<int> queue = {0}; !queue.empty();) queue = find_routes_below(queue);
    if (!stored_.nodes().empty()) pair_children();
    for (const auto& [id, partner] : std::map(partners_)) pair_slots(objects.nodes(id), stored_.nodes(partner));
  }

  // Empty for an object of which the checkpoint says that it has nothing to save.
  std::optional<std::string> path_of(int id) const {
    if (const auto partner = partners_.find(id); partner != partners_.end()) {
      const auto& values = stored_.nodes(partner->second).attributes();
      if (values.empty()) return std::nullopt;
      return values[0].checkpoint_key().substr(0, values[0].checkpoint_key().rfind("/.ATTRIBUTES/"));
    }
    // The key that it would have, for --rename and for messages.
    if (!routes_.contains(id)) return std::nullopt;
    std::string path;
    for (; id != 0; id = routes_.at(id).parent)
      path.insert(0, escaped(routes_.at(id).name) + (path.empty() ? "" : "/"));
    return path;
  }

 private:
  // The last step of a shortest route from the root.
  struct Route {
    int parent = 0;
    std::string_view name;
  };

  // Returns the objects that are first reached from these.
  std::vector<int> find_routes_below(const std::vector<int>& parents) {
    std::vector<int> reached;
    for (const int parent : parents) {
      for (const auto& child : objects_.nodes(parent).children()) {
        if (!object_at(objects_, child.node_id())) continue;
        if (routes_.emplace(child.node_id(), Route{parent, child.local_name()}).second)
          reached.push_back(child.node_id());
      }
    }
    return reached;
  }

  bool pair(int id, int partner) {
    return object_at(objects_, id) && object_at(stored_, partner) && partners_.emplace(id, partner).second;
  }

  void pair_children() {
    pair(0, 0);
    std::vector<int> queue = {0};
    for (size_t next = 0; next < queue.size(); ++next) {
      const int parent = queue[next];
      std::map<std::string_view, int> by_name;
      for (const auto& child : stored_.nodes(partners_[parent]).children())
        by_name[child.local_name()] = child.node_id();
      for (const auto& child : objects_.nodes(parent).children()) {
        const auto found = by_name.find(child.local_name());
        if (found != by_name.end() && pair(child.node_id(), found->second)) queue.push_back(child.node_id());
      }
    }
  }

  void pair_slots(const Object& optimiser, const Object& partner) {
    std::map<std::pair<int, std::string_view>, int> stored_slots;
    for (const auto& slot : partner.slot_variables()) {
      stored_slots[{slot.original_variable_node_id(), slot.slot_name()}] = slot.slot_variable_node_id();
    }
    for (const auto& slot : optimiser.slot_variables()) {
      const auto variable = partners_.find(slot.original_variable_node_id());
      if (variable == partners_.end()) continue;
      const auto found = stored_slots.find({variable->second, slot.slot_name()});
      if (found != stored_slots.end()) pair(slot.slot_variable_node_id(), found->second);
    }
  }

  const proto::ObjectGraph& objects_;
  const proto::ObjectGraph stored_;
  std::map<int, Route> routes_;
  // For each of the model's objects, the same one in the checkpoint.
  std::map<int, int> partners_;
};

}  // namespace

std::map<std::string, std::string> find_object_paths(const proto::ObjectGraph& objects, const Graph& graph,
                                                     const Checkpoint* checkpoint) {
  std::map<std::string_view, const proto::ObjectGraph::Function*> functions;
  for (const auto& entry : objects.concrete_functions()) functions[entry.key()] = &entry.value();
  if (functions.empty()) return {};
  const Pairing pairing(objects, checkpoint);

  // Each signature is a call in the main graph, whose last inputs are the nodes of the function's bound objects.
  std::map<std::string, std::string> paths;
  for (const Node& call : graph.nodes) {
    const auto attr = call.attrs.find("f");
    const auto* callee = attr == call.attrs.end() ? nullptr : std::get_if<FunctionAttr>(&attr->second.value);
    const auto function = functions.find(callee ? callee->name : call.op);
    if (function == functions.end()) continue;
    const auto& bound = function->second->bound_inputs();
    const auto end = std::ranges::find_if(call.inputs, [](const std::string& input) { return input.starts_with('^'); });
    if (end - call.inputs.begin() < bound.size()) continue;
    for (int k = 0; k < bound.size(); ++k) {
      const std::string& input = end[k - bound.size()];
      if (const auto path = pairing.path_of(bound[k])) paths.emplace(input.substr(0, input.rfind(':')), *path);
    }
  }
  return paths;
}

}  // namespace ingot::tf

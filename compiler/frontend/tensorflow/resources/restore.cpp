// Reads the saver's restore op as a table: output i of a RestoreV2 is tensor_names[i], and goes into some variable.
#include "compiler/frontend/tensorflow/resources/restore.h"

#include <fmt/core.h>

#include <charconv>
#include <cstring>

#include "compiler/frontend/tensorflow/structure/op_kinds.h"
#include "compiler/frontend/tensorflow/structure/sources.h"

namespace ingot::tf {
namespace {

bool is_restore(std::string_view op) { return op == "RestoreV2" || op == "RestoreSlice" || op == "Restore"; }

bool loads_resource(std::string_view op) {
  return op == "Assign" || op == "AssignVariableOp" || op.starts_with("LookupTableImport");
}

// A GraphDef has no SaverDef, but may still hold a saver's nodes.
std::vector<std::string> find_restoring_nodes(const NodeIndex& nodes) {
  std::vector<std::string> names;
  const auto producer = [&](const Node& node, size_t input) {
    return input < node.inputs.size() ? nodes.find(TensorName::parse(node.inputs[input]).node) : nullptr;
  };
  for (const Node& node : nodes.nodes()) {
    const Node* value = loads_resource(node.op) ? producer(node, 1) : nullptr;
    for (int hop = 0; hop < 2 && value && value->op == "Identity"; ++hop) value = producer(*value, 0);
    if (value && is_restore(value->op)) names.push_back(node.name);
  }
  return names;
}

class RestoreGraph {
 public:
  explicit RestoreGraph(FlatGraph flat) : graph(std::move(flat)), sources_(graph) {}

  const FlatNode& source(Edge edge) const { return graph[sources_.of(edge).node]; }

  std::optional<SavedTensor> saved_tensor(Edge edge) {
    const FlatNode& restore = source(edge);
    if (restore.role != Role::Op || !is_restore(restore.def->op) || restore.inputs.size() < 2) return std::nullopt;
    const int port = sources_.of(edge).port;
    const auto key = string_at(restore.inputs[1], port);
    const auto slice = restore.inputs.size() > 2 ? string_at(restore.inputs[2], port) : "";
    return key && slice ? std::optional(SavedTensor{*key, *slice}) : std::nullopt;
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

struct Box {
  Ints start, shape;
};

Box parse_box(const SavedTensor& saved, const Ints& whole) {
  std::string_view rest = saved.slice;
  bool is_valid = true;
  const auto number = [&] {
    int64_t value = -1;
    rest.remove_prefix(std::from_chars(rest.data(), rest.data() + rest.size(), value).ptr - rest.data());
    rest.remove_prefix(rest.empty() ? 0 : 1);
    is_valid &= value >= 0;
    return value;
  };
  for (const int64_t size : whole) is_valid &= number() == size;
  Box box;
  for (const int64_t size : whole) {
    const bool is_whole_axis = rest.starts_with('-');
    if (is_whole_axis) rest.remove_prefix(std::min<size_t>(2, rest.size()));
    box.start.push_back(is_whole_axis ? 0 : number());
    box.shape.push_back(is_whole_axis ? size : number());
    is_valid = is_valid && box.shape.back() <= size - box.start.back();
  }
  if (!is_valid || !rest.empty() || whole.empty()) {
    throw UserError(fmt::format("the graph restores the part '{}' of '{}', which has shape {} in the checkpoint",
                                saved.slice, saved.key, ingot::to_string(whole)))
        .help("pass the checkpoint that was saved with this graph");
  }
  return box;
}

Array cut_box(const Array& whole, const Box& box) {
  Array part(whole.dtype(), box.shape);
  const int64_t width = byte_size(whole.dtype());
  for (int64_t to = 0; to < part.size(); to += box.shape.back()) {
    int64_t from = 0;
    int64_t stride = 1;
    int64_t rest = to;
    for (int axis = whole.rank() - 1; axis >= 0; --axis) {
      from += (box.start[axis] + rest % box.shape[axis]) * stride;
      rest /= box.shape[axis];
      stride *= whole.shape()[axis];
    }
    std::memcpy(part.data() + to * width, whole.data() + from * width, box.shape.back() * width);
  }
  return part;
}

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

Restorer::Restorer(const Model& model, const ImportOptions& options, const GraphIndex& index)
    : model_(model), options_(options) {
  if (model.checkpoint) follow_restore_op(index);
}

void Restorer::follow_restore_op(const GraphIndex& index) {
  const std::string restore_op = TensorName::parse(model_.restore_op).node;
  Endpoints endpoints;
  endpoints.targets = index.main().find(restore_op) ? std::vector{restore_op} : find_restoring_nodes(index.main());
  RestoreGraph restore(flatten(index, endpoints));
  for (const FlatNode& node : restore.graph.nodes) {
    if (node.role != Role::Op || !loads_resource(node.def->op) || node.inputs.size() < 2) continue;
    const FlatNode& resource = restore.source(node.inputs[0]);
    auto saved = restore.saved_tensor(node.inputs[1]);
    if (!saved) continue;
    if (is_variable(resource.def->op)) {
      saved->may_reshape = node.def->op == "Assign" && !node.def->get<bool>("validate_shape", true);
      variables_.emplace(resource_key(resource), *saved);
    } else if (auto values = restore.saved_tensor(node.inputs.back()); values && is_table(resource.def->op)) {
      for (SavedTensor* part : {&*saved, &*values}) part->key = renamed(part->key).value_or(part->key);
      SavedTable table{*resource.def, {}, *saved, *values};
      for (const Edge marker : resource.inputs) table.markers.push_back(*restore.source(marker).def);
      tables_.emplace(resource_key(resource), std::move(table));
    }
  }
}

std::optional<std::string> Restorer::renamed(const std::string& name) const {
  const std::pair<std::string, std::string>* best = nullptr;
  for (const auto& rename : options_.renames) {
    if (name.starts_with(rename.first) && (!best || rename.first.size() > best->first.size())) best = &rename;
  }
  return best ? std::optional(best->second + name.substr(best->first.size())) : std::nullopt;
}

SavedTensor Restorer::find_variable(const std::string& resource_key, const std::string& name) const {
  const auto found = variables_.find(resource_key);
  SavedTensor saved = found == variables_.end() ? SavedTensor{name} : found->second;
  saved.key = renamed(saved.key).value_or(renamed(name).value_or(saved.key));
  return saved;
}

std::optional<Checkpoint::Entry> Restorer::describe(const SavedTensor& saved) const {
  if (!model_.checkpoint) return std::nullopt;
  const auto found = model_.checkpoint->entries().find(saved.key);
  if (found == model_.checkpoint->entries().end()) return std::nullopt;
  Checkpoint::Entry entry = found->second;
  if (!saved.slice.empty()) entry.shape = parse_box(saved, entry.shape).shape;
  return entry;
}

Array Restorer::read(const SavedTensor& saved) const {
  if (saved.slice.empty()) return model_.checkpoint->read(saved.key);
  if (last_whole_.first != saved.key) last_whole_ = {saved.key, model_.checkpoint->read(saved.key)};
  return cut_box(last_whole_.second, parse_box(saved, last_whole_.second.shape()));
}

}  // namespace ingot::tf

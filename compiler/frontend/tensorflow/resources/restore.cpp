#include "compiler/frontend/tensorflow/resources/restore.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "compiler/frontend/tensorflow/structure/op_kinds.h"

namespace ingot::tf {
namespace {

// The op that runs the whole saver that this node is part of.
std::string restore_op_of(const NodeIndex& nodes, const std::string& node) {
  const std::string name = node.substr(0, node.rfind('/') + 1) + "restore_all";
  return nodes.find(name) ? name : node;
}

}  // namespace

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

Restorer::Restorer(const Model& model, const ImportOptions& options, const GraphIndex& index)
    : model_(model), options_(options), index_(index) {
  for (const auto& [name, path] : model.object_paths) {
    const Node* node = index.main().find(name);
    if (node && (is_variable(node->op) || is_table(node->op))) object_paths_[resource_key({node})] = path;
  }
  restoring_nodes_ = find_restoring_nodes(index.main());
  const std::string restore_op = TensorName::parse(model.restore_op).node;
  has_saver_def_ = index.main().find(restore_op);
  restorations_ = read_saver(index, has_saver_def_ ? std::vector{restore_op} : restoring_nodes_);

  // With nothing to restore, the saver still gives the keys that a trained variable is saved under.
  if (!model.checkpoint) restoring_nodes_.clear();
  const std::set restoring(restoring_nodes_.begin(), restoring_nodes_.end());
  std::vector<std::string> named = index.main().ungroup(options.init_nodes);
  std::erase_if(named, [&](const std::string& node) { return !restoring.contains(node); });
  chosen_ = read_saver(index, named);
  for (const auto& entry : restorations_) {
    for (const SavedTensor& tensor : entry.second.tensors) claimed_keys_.insert(tensor.key);
  }
}

std::optional<std::string> Restorer::renamed(const std::string& name) const {
  const std::pair<std::string, std::string>* best = nullptr;
  for (const auto& rename : options_.renames) {
    if (name.starts_with(rename.first) && (!best || rename.first.size() > best->first.size())) best = &rename;
  }
  return best ? std::optional(best->second + name.substr(best->first.size())) : std::nullopt;
}

bool Restorer::is_in_checkpoint(const Restoration& restoration) const {
  return model_.checkpoint && std::ranges::all_of(restoration.tensors, [&](const SavedTensor& tensor) {
           return model_.checkpoint->entries().contains(tensor.key);
         });
}

// The different ways in which the graph says that the resource is loaded. If the checkpoint allows any, only those.
std::vector<Restoration> Restorer::candidates(const std::string& resource_key, const std::string& name) const {
  const bool is_variable = resource_key.starts_with("variable");
  std::vector<Restoration> all;
  const auto add = [&](Restoration restoration) {
    for (SavedTensor& tensor : restoration.tensors) {
      // --rename may go by the variable's name, in place of its key.
      const bool goes_by_name = is_variable && restoration.tensors.size() == 1 && renamed(name).value_or(name) != name;
      tensor.key = renamed(tensor.key).value_or(goes_by_name ? *renamed(name) : tensor.key);
    }
    const auto is_same = [&](const Restoration& other) {
      return std::ranges::equal(other.tensors, restoration.tensors, {}, &SavedTensor::key, &SavedTensor::key);
    };
    if (std::ranges::none_of(all, is_same)) all.push_back(std::move(restoration));
  };
  const auto [first, last] = (chosen_.contains(resource_key) ? chosen_ : restorations_).equal_range(resource_key);
  for (auto entry = first; entry != last; ++entry) add(entry->second);

  const auto is_usable = [&](const Restoration& restoration) { return is_in_checkpoint(restoration); };
  if (const auto path = object_paths_.find(resource_key);
      path != object_paths_.end() && std::ranges::none_of(all, is_usable)) {
    const std::string start = path->second + "/.ATTRIBUTES/";
    add({name, is_variable ? std::vector<SavedTensor>{{start + "VARIABLE_VALUE"}}
                           : std::vector<SavedTensor>{{start + "table-keys"}, {start + "table-values"}}});
  }
  if (std::ranges::any_of(all, is_usable)) {
    std::erase_if(all, std::not_fn(is_usable));
  } else if (!all.empty()) {
    all.resize(1);
  }
  return all;
}

SavedVariable Restorer::find_variable(const std::string& resource_key, const std::string& name) const {
  const std::vector<Restoration> found = candidates(resource_key, name);
  if (found.empty()) {
    if (const auto key = renamed(name)) return {{*key}};
    if (claimed_keys_.contains(name))
      return {{name}, "is not restored by the graph's saver, which gives that key to another"};
    return {{name}, has_saver_def_ ? "is not restored by the graph's saver" : ""};
  }
  // Of several tensors, one that is missing explains the most.
  const auto missing =
      std::ranges::find_if(found[0].tensors, [&](const auto& tensor) { return !is_in_checkpoint({"", {tensor}}); });
  SavedVariable saved{missing == found[0].tensors.end() ? found[0].tensors[0] : *missing};
  saved.is_computed = found[0].is_computed;
  if (found.size() == 1) return saved;
  saved.objection =
      fmt::format("is restored from '{}' by one saver and from '{}' by another", saved.key, found[1].tensors[0].key);
  for (const Restoration& restoration : found) saved.savers.push_back(restore_op_of(index_.main(), restoration.node));
  return saved;
}

std::optional<Restoration> Restorer::find_steps(const FlatNode& resource) const {
  const Node& def = *resource.def;
  const std::string key = resource_key(resource);
  const std::vector<Restoration> found = candidates(key, def.name);
  if (found.empty() || (!model_.checkpoint && restorations_.contains(key))) return std::nullopt;
  if (is_variable(def.op)) {
    return found.size() == 1 && found[0].is_computed && is_in_checkpoint(found[0]) ? std::optional(found[0])
                                                                                   : std::nullopt;
  }
  // A table that never changes is filled by its initialiser, unless a saver says otherwise.
  if (!def.op.starts_with("Mutable") && !restorations_.contains(key)) return std::nullopt;
  if (found.size() > 1) {
    UserError error(fmt::format("table '{}' is restored from '{}' by one saver and from '{}' by another", def.name,
                                found[0].tensors[0].key, found[1].tensors[0].key));
    for (const Restoration& one : found)
      error.help(fmt::format("choose a saver: --init '{}'", restore_op_of(index_.main(), one.node)));
    throw error;
  }
  return found[0];
}

std::optional<Checkpoint::Entry> Restorer::describe(const SavedTensor& saved) const {
  if (!model_.checkpoint) return std::nullopt;
  const auto found = model_.checkpoint->entries().find(saved.key);
  if (found == model_.checkpoint->entries().end()) return std::nullopt;
  Checkpoint::Entry entry = found->second;
  if (!saved.slice.empty()) entry.shape = parse_box(saved, entry.shape).shape;
  return entry;
}

std::optional<Checkpoint::Entry> Restorer::describe(const SavedVariable& saved) const {
  return saved.objection.empty() ? describe(static_cast<const SavedTensor&>(saved)) : std::nullopt;
}

Array Restorer::read(const SavedTensor& saved) const {
  const Checkpoint& checkpoint = *model_.checkpoint;
  if (saved.slice.empty()) return checkpoint.read(saved.key);
  return checkpoint.read(saved.key, parse_box(saved, checkpoint.entries().at(saved.key).shape));
}

}  // namespace ingot::tf

// Guesses a graph's outputs: the ends of the paths from its placeholders, once training and saving are set aside.
#include <algorithm>

#include "compiler/frontend/entry_points.h"
#include "compiler/frontend/structure/op_kinds.h"

namespace ingot::tf {
namespace {

bool has_part(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::any_of(parts.begin(), parts.end(), [&](std::string_view part) { return text.find(part) != text.npos; });
}

bool is_for_training(const Node& node) {
  return has_part(node.op, {"Apply", "CrossEntropy", "Summary", "Save", "Restore", "Checkpoint", "L2Loss", "InTopK",
                            "BroadcastGradientArgs", "BackpropFilter", "Queue", "Iterator", "Dataset"}) ||
         node.op.ends_with("Grad") || has_part("/" + node.name, {"/gradients/", "/gradients_", "/save/", "/save_"}) ||
         node.name == "saver_filename";
}

bool may_be_output(const Node& node) {
  const Role role = role_of(node.op);
  if (role != Role::Op) return role == Role::Merge || (role == Role::Forward && !is_placeholder(node.op));
  return !is_placeholder(node.op) && !is_variable(node.op) && !is_table(node.op) && !writes_variable(node.op) &&
         !has_part(node.op, {"Const", "Assert", "Initialize", "Shape", "Size", "Rank", "TensorArrayClose", "StackPush",
                             "LookupTableI"});
}

class Consumers {
 public:
  explicit Consumers(const NodeIndex& index) : lists_(index.nodes().size()) {
    for (size_t user = 0; user < lists_.size(); ++user) {
      for (const std::string& input : index.nodes()[user].inputs) {
        if (const Node* used = index.find(TensorName::parse(input).node))
          lists_[used - index.nodes().data()].push_back(user);
      }
    }
  }

  const std::vector<size_t>& of(size_t node) const { return lists_[node]; }

  // The nodes that `is_start` accepts, and all that follow from them.
  std::vector<bool> downstream(FunctionRef<bool(size_t)> is_start) const {
    std::vector<bool> reached(lists_.size());
    std::vector<size_t> work;
    for (size_t node = 0; node < lists_.size(); ++node) {
      if (is_start(node)) work.push_back(node);
    }
    while (!work.empty()) {
      const size_t node = work.back();
      work.pop_back();
      if (!reached[node]) work.insert(work.end(), lists_[node].begin(), lists_[node].end());
      reached[node] = true;
    }
    return reached;
  }

 private:
  std::vector<std::vector<size_t>> lists_;
};

}  // namespace

std::vector<std::string> find_evident_outputs(const NodeIndex& index) {
  const std::vector<Node>& nodes = index.nodes();
  const Consumers consumers(index);
  const std::vector<bool> trains = consumers.downstream([&](size_t n) { return is_for_training(nodes[n]); });
  const auto is_input = [&](size_t n) { return is_placeholder(nodes[n].op) && nodes[n].inputs.empty() && !trains[n]; };
  const std::vector<bool> follows_input = consumers.downstream(is_input);
  const bool has_inputs = std::find(follows_input.begin(), follows_input.end(), true) != follows_input.end();

  const auto is_candidate = [&](size_t n) {
    const Node& node = nodes[n];
    if (trains[n] || !may_be_output(node) || (has_inputs && !follows_input[n])) return false;
    // The unused pivots of conditionals, and unused snapshots of variables.
    const Node* source =
        node.op == "Identity" && !node.inputs.empty() ? index.find(TensorName::parse(node.inputs[0]).node) : nullptr;
    return !source ||
           (role_of(source->op) != Role::Switch && !is_variable(source->op) && !node.name.ends_with("/pred_id"));
  };
  std::vector<std::string> ends, logits;
  for (size_t n = 0; n < nodes.size(); ++n) {
    if (!is_candidate(n)) continue;
    if (consumers.of(n).empty()) ends.push_back(nodes[n].name);
    const auto is_its_loss = [&](size_t user) {
      return has_part(nodes[user].op, {"CrossEntropy"}) &&
             TensorName::parse(nodes[user].inputs[0]).node == nodes[n].name;
    };
    if (std::any_of(consumers.of(n).begin(), consumers.of(n).end(), is_its_loss)) logits.push_back(nodes[n].name);
  }
  return ends.empty() ? logits : ends;
}

}  // namespace ingot::tf

// Guesses a graph's outputs: the ends of the paths from its placeholders, once training and saving are set aside.
#include <algorithm>

#include "compiler/frontend/tensorflow/pipeline/consumers.h"
#include "compiler/frontend/tensorflow/pipeline/entry_points.h"
#include "compiler/frontend/tensorflow/structure/op_kinds.h"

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

// The placeholders that reach a loss, but only as its labels. What follows from them, such as accuracy, is training's.
std::vector<bool> find_labels(const NodeIndex& index) {
  const std::vector<Node>& nodes = index.nodes();
  const auto upstream_of_losses = [&](size_t operand) {
    std::vector<bool> reached(nodes.size());
    std::vector<const std::string*> work;
    for (const Node& node : nodes) {
      if (has_part(node.op, {"CrossEntropy"}) && node.inputs.size() >= 2) work.push_back(&node.inputs[operand]);
    }
    while (!work.empty()) {
      const Node* node = index.find(TensorName::parse(*work.back()).node);
      work.pop_back();
      if (!node || reached[node - nodes.data()]) continue;
      reached[node - nodes.data()] = true;
      for (const std::string& input : node->inputs) work.push_back(&input);
    }
    return reached;
  };
  const std::vector<bool> makes_logits = upstream_of_losses(0);
  std::vector<bool> labels = upstream_of_losses(1);
  for (size_t n = 0; n < nodes.size(); ++n) labels[n] = labels[n] && !makes_logits[n] && is_placeholder(nodes[n].op);
  return labels;
}

}  // namespace

std::vector<std::string> find_evident_outputs(const NodeIndex& index) {
  const std::vector<Node>& nodes = index.nodes();
  const Consumers consumers(index);
  const std::vector<bool> labels = find_labels(index);
  const std::vector<bool> trains =
      consumers.downstream([&](size_t n) { return labels[n] || is_for_training(nodes[n]); });
  const std::vector<bool> uses_variable =
      consumers.downstream([&](size_t n) { return is_variable(nodes[n].op); },
                           [&](size_t n) { return has_part(nodes[n].op, {"Shape", "Size", "Rank"}); });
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
  // An unfrozen graph is littered with unused sizes and initial states, which owe nothing to its variables.
  bool has_learned_result = false;
  for (size_t n = 0; n < nodes.size(); ++n) has_learned_result |= has_inputs && uses_variable[n] && is_candidate(n);
  std::vector<std::string> ends, logits;
  for (size_t n = 0; n < nodes.size(); ++n) {
    if (!is_candidate(n) || (has_learned_result && !uses_variable[n])) continue;
    const bool is_scored = nodes[n].op == "ArgMax" && std::all_of(consumers.of(n).begin(), consumers.of(n).end(),
                                                                  [&](size_t user) { return trains[user]; });
    if (consumers.of(n).empty() || is_scored) ends.push_back(nodes[n].name);
    const auto is_its_loss = [&](size_t user) {
      return has_part(nodes[user].op, {"CrossEntropy"}) &&
             TensorName::parse(nodes[user].inputs[0]).node == nodes[n].name;
    };
    if (std::any_of(consumers.of(n).begin(), consumers.of(n).end(), is_its_loss)) logits.push_back(nodes[n].name);
  }
  return ends.empty() ? logits : ends;
}

}  // namespace ingot::tf

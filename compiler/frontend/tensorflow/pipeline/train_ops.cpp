#include "compiler/frontend/tensorflow/pipeline/train_ops.h"

#include <algorithm>

#include "compiler/frontend/tensorflow/op_table.h"
#include "compiler/frontend/tensorflow/ops/training/traits.h"
#include "compiler/frontend/tensorflow/pipeline/consumers.h"
#include "compiler/frontend/tensorflow/structure/op_kinds.h"

namespace ingot::tf {
namespace {

// "training/gradients_1/" for a node under it, or empty.
std::string_view gradient_scope(std::string_view name) {
  for (size_t start = 0, end = 0; (end = name.find('/', start)) != name.npos; start = end + 1) {
    const std::string_view scope = name.substr(start, end - start);
    if (scope == "gradients" || scope.starts_with("gradients_")) return name.substr(0, end + 1);
  }
  return {};
}

std::vector<bool> upstream_of(const NodeIndex& index, std::vector<std::string> work) {
  std::vector<bool> reached(index.nodes().size());
  while (!work.empty()) {
    const Node* node = index.find(TensorName::parse(work.back()).node);
    work.pop_back();
    if (!node || reached[node - index.nodes().data()]) continue;
    reached[node - index.nodes().data()] = true;
    work.insert(work.end(), node->inputs.begin(), node->inputs.end());
  }
  return reached;
}

// Whether it is the tensor of ones that a gradient starts from.
bool is_seed(const Node& node) {
  const std::string_view scope = gradient_scope(node.name), rest = std::string_view(node.name).substr(scope.size());
  return node.op == "Fill" && !scope.empty() && (rest == "Fill" || rest == "grad_ys_0");
}

// The node that `user` is part of the gradient of: "a/b" for "gradients/a/b_grad/Reshape".
const Node* differentiated_node(const NodeIndex& index, const Node& user) {
  const size_t start = gradient_scope(user.name).size(), end = user.name.rfind("_grad/");
  return end == std::string::npos || end < start ? nullptr : index.find(user.name.substr(start, end - start));
}

}  // namespace

std::vector<std::string> find_train_ops(const NodeIndex& index) {
  const std::vector<Node>& nodes = index.nodes();
  const Consumers consumers(index);
  // A slot's initialiser may take its shape from a gradient.
  const std::vector<bool> follows_gradient = consumers.downstream(
      [&](size_t n) { return is_seed(nodes[n]); }, [&](size_t n) { return nodes[n].op.starts_with("Shape"); });
  const std::vector<bool> follows_update = consumers.downstream([&](size_t n) {
    return op_table().has_traits(nodes[n].op, kWritesSlots) || (follows_gradient[n] && writes_variable(nodes[n].op));
  });
  const auto may_end_step = [&](size_t n) {
    const Node& node = nodes[n];
    const bool is_branch_result = node.op == "Identity" && !node.inputs.empty() &&
                                  index.find(TensorName::parse(node.inputs[0]).node) &&
                                  role_of(index.find(TensorName::parse(node.inputs[0]).node)->op) == Role::Merge;
    // An assertion that was decided while the graph was built is left as a NoOp.
    return follows_update[n] && node.name.find("assert") == std::string::npos &&
           (node.op == "NoOp" || role_of(node.op) == Role::Merge || is_branch_result || writes_variable(node.op));
  };
  std::vector<std::string> inputs_of_ends;
  for (size_t n = 0; n < nodes.size(); ++n) {
    if (may_end_step(n)) inputs_of_ends.insert(inputs_of_ends.end(), nodes[n].inputs.begin(), nodes[n].inputs.end());
  }
  const std::vector<bool> is_inner = upstream_of(index, inputs_of_ends);
  std::vector<std::string> found;
  for (size_t n = 0; n < nodes.size(); ++n) {
    if (may_end_step(n) && !is_inner[n]) found.push_back(nodes[n].name);
  }
  return found;
}

std::vector<std::string> find_losses(const NodeIndex& index, const std::vector<std::string>& train_ops) {
  if (train_ops.empty()) return {};
  const std::vector<Node>& nodes = index.nodes();
  const Consumers consumers(index);
  const std::vector<bool> is_needed = upstream_of(index, train_ops);
  std::vector<std::string> losses;
  for (size_t seed = 0; seed < nodes.size(); ++seed) {
    if (!is_needed[seed] || !is_seed(nodes[seed])) continue;
    // An Identity or an AddN passes the seed on as it is, so the newest of these nodes is nearest to the loss.
    const Node* loss = nullptr;
    for (const size_t user : consumers.of(seed)) {
      const Node* found = differentiated_node(index, nodes[user]);
      if (found && (!loss || found > loss)) loss = found;
    }
    if (!loss) continue;
    for (const size_t user : consumers.of(loss - nodes.data())) {
      const bool names_it = nodes[user].op == "Identity" && nodes[user].inputs.size() == 1 && user < seed;
      if (names_it) loss = &nodes[user];
    }
    if (std::ranges::count(losses, loss->name) == 0) losses.push_back(loss->name);
  }
  return losses;
}

std::vector<std::string> find_other_sinks(const NodeIndex& index, const std::vector<std::string>& used) {
  const std::vector<Node>& nodes = index.nodes();
  const Consumers consumers(index);
  const std::vector<bool> is_needed = upstream_of(index, used);
  const std::vector<bool> follows_input = consumers.downstream(
      [&](size_t n) {
        return is_placeholder(nodes[n].op) && nodes[n].inputs.empty() && nodes[n].name != "saver_filename";
      },
      [&](size_t n) { return nodes[n].op.starts_with("Shape"); });
  std::vector<std::string> sinks;
  for (size_t n = 0; n < nodes.size(); ++n) {
    const Node& node = nodes[n];
    if (is_needed[n] || !follows_input[n] || !consumers.of(n).empty() || !gradient_scope(node.name).empty()) continue;
    const Role role = role_of(node.op);
    const Node* source = node.inputs.empty() ? nullptr : index.find(TensorName::parse(node.inputs[0]).node);
    const bool is_plumbing = role == Role::Exit || role == Role::Switch || node.op.starts_with("Shape") ||
                             node.op == "ReadVariableOp" ||
                             (role == Role::Forward && source && role_of(source->op) == Role::Switch);
    if (source && !is_plumbing) sinks.push_back(node.name);
  }
  return sinks;
}

}  // namespace ingot::tf

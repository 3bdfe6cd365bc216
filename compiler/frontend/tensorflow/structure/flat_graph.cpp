// Helpers on the flat graph that every step of structure recovery uses.
#include "compiler/frontend/tensorflow/structure/flat_graph.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/support/near_names.h"

namespace ingot::tf {
namespace {

struct Visit {
  int node;
  size_t next_input = 0;
};

[[noreturn]] void refuse_cycle(const FlatGraph& graph, const std::vector<Visit>& path, int repeated) {
  std::vector<std::string> names;
  for (auto visit = path.rbegin(); visit != path.rend(); ++visit) {
    const std::string& name = graph[visit->node].def->name;
    if (names.empty() || names.back() != name) names.push_back(name);
    if (visit->node == repeated) break;
  }
  throw error_at(graph[repeated], "it depends on itself, through a cycle that is not a loop")
      .detail("cycle", quoted_list(names))
      .help("a graph may only go back through NextIteration; break the cycle, or cut it with --input");
}

}  // namespace

int FlatGraph::add_beside(int like, Role role, std::vector<Edge> inputs) {
  const FlatNode& model = nodes[like];
  FlatNode node{model.def, model.function, role};
  node.inputs = std::move(inputs);
  node.frame = model.frame;
  node.in_body = model.in_body;
  node.call = model.call;
  nodes.push_back(std::move(node));
  return size() - 1;
}

std::string describe(const FlatNode& node) {
  const std::string text = describe(*node.def);
  return node.function ? fmt::format("{} of function '{}'", text, node.function->name) : text;
}

UserError error_at(const FlatNode& node, std::string_view message) {
  return UserError(fmt::format("{}: {}", describe(node), message));
}

std::vector<int> topological_order(const FlatGraph& graph) {
  enum class Mark : uint8_t { New, Open, Done };
  std::vector<Mark> marks(graph.size(), Mark::New);
  std::vector<int> order;
  std::vector<Visit> path;
  for (int root = 0; root < graph.size(); ++root) {
    if (marks[root] != Mark::New) continue;
    marks[root] = Mark::Open;
    path.push_back({root});
    while (!path.empty()) {
      const FlatNode& node = graph[path.back().node];
      const size_t next = path.back().next_input++;
      if (next == node.after.size() + node.inputs.size()) {
        marks[path.back().node] = Mark::Done;
        order.push_back(path.back().node);
        path.pop_back();
        continue;
      }
      const int input = next < node.after.size() ? node.after[next] : node.inputs[next - node.after.size()].node;
      if (graph[input].role == Role::NextIteration || marks[input] == Mark::Done) continue;
      if (marks[input] == Mark::Open) refuse_cycle(graph, path, input);
      marks[input] = Mark::Open;
      path.push_back({input});
    }
  }
  return order;
}

Partition::Partition(int count) {
  for (int n = 0; n < count; ++n) add();
}

int Partition::add() {
  parents_.push_back(static_cast<int>(parents_.size()));
  return parents_.back();
}

int Partition::find(int member) {
  while (parents_[member] != member) member = parents_[member] = parents_[parents_[member]];
  return member;
}

void Partition::join(int a, int b) {
  a = find(a);
  b = find(b);
  parents_[std::max(a, b)] = std::min(a, b);
}

}  // namespace ingot::tf

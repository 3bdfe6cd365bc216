// List scheduling, for one level of nested branches at a time.
//
// At each level, connected nodes that depend on the same predicate form a "cluster". It becomes one if-else block,
// placed once all its inputs from outside are ready. In a hand-wired graph a path may leave a cluster and come back
// into it; that cluster is then split into several blocks.
#include "compiler/frontend/tensorflow/structure/schedule.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "compiler/frontend/limits.h"
#include "compiler/frontend/tensorflow/structure/op_kinds.h"

namespace ingot::tf {
namespace {

// Orders `nodes`, which are in topological order and whose guards start with the same `depth` conditions. Inside this
// class, a node is named by its position in `nodes`.
class LevelScheduler {
 public:
  LevelScheduler(const FlatGraph& graph, const Guards& guards, const std::vector<int>& nodes, size_t depth)
      : graph_(graph), guards_(guards), nodes_(nodes), depth_(depth), count_(static_cast<int>(nodes.size())) {}

  // Each group is a single node, or the nodes of one branch.
  std::vector<std::vector<int>> run() {
    link();
    for (int n = 0; n < count_; ++n) {
      if (clusters_.find(n) == n && outside_waits_[n] == 0) make_ready(n);
    }
    std::vector<std::vector<int>> groups;
    for (int first_left = 0; first_left < count_;) {
      if (is_done_[first_left]) {
        ++first_left;
        continue;
      }
      int cluster = clusters_.find(first_left);
      if (!ready_.empty()) cluster = std::get<2>(ready_.extract(ready_.begin()).value());
      std::vector<int> group = take_runnable(cluster);
      if (!group.empty()) groups.push_back(std::move(group));
    }
    return groups;
  }

 private:
  Edge predicate(int n) const {
    const Guard& guard = guards_.of(nodes_[n]);
    return guard.size() > depth_ ? guard[depth_].predicate : Edge();
  }

  void link() {
    std::unordered_map<int, int> positions;
    for (int n = 0; n < count_; ++n) positions[nodes_[n]] = n;
    clusters_ = Partition(count_);
    consumers_.resize(count_);
    waits_.resize(count_);
    // No edge joins the two sides of a conditional, so they are put in one cluster by a Switch or a Merge that they
    // share.
    std::map<std::pair<int, uint64_t>, int> anchors;
    const auto attach = [&](int n, int anchor) {
      if (predicate(n).node >= 0) clusters_.join(n, anchors.try_emplace({anchor, predicate(n).key()}, n).first->second);
    };
    for (int n = 0; n < count_; ++n) {
      const FlatNode& node = graph_[nodes_[n]];
      const auto follow = [&](int producer) {
        if (graph_[producer].role == Role::Switch) attach(n, producer);
        const auto found = positions.find(producer);
        if (found == positions.end()) return;
        consumers_[found->second].push_back(n);
        ++waits_[n];
        if (predicate(n).node >= 0 && predicate(n) == predicate(found->second)) clusters_.join(n, found->second);
      };
      for (const Edge input : node.inputs) follow(input.node);
      for (const int input : node.after) follow(input);
      if (node.role == Role::Feed) attach(n, node.target);
    }

    outside_waits_.resize(count_);
    last_members_.resize(count_);
    runnable_.resize(count_);
    is_done_.resize(count_);
    for (int n = 0; n < count_; ++n) {
      const int cluster = clusters_.find(n);
      last_members_[cluster] = n;
      if (waits_[n] == 0) runnable_[cluster].push_back(n);
      for (const int consumer : consumers_[n]) {
        if (clusters_.find(consumer) != cluster) ++outside_waits_[clusters_.find(consumer)];
      }
    }
  }

  // Where the graph leaves the order open, a variable is read before it is written.
  void make_ready(int cluster) {
    const FlatNode& node = graph_[nodes_[cluster]];
    ready_.emplace(node.role == Role::Op && writes_variable(node.def->op), last_members_[cluster], cluster);
  }

  std::vector<int> take_runnable(int cluster) {
    std::vector<int> taken;
    for (std::vector<int>& runnable = runnable_[cluster]; !runnable.empty();) {
      const int n = taken.emplace_back(runnable.back());
      runnable.pop_back();
      is_done_[n] = true;
      for (const int consumer : consumers_[n]) {
        const int other = clusters_.find(consumer);
        if (--waits_[consumer] == 0) runnable_[other].push_back(consumer);
        if (other != cluster && --outside_waits_[other] == 0) make_ready(other);
      }
    }
    std::sort(taken.begin(), taken.end());
    for (int& n : taken) n = nodes_[n];
    return taken;
  }

  const FlatGraph& graph_;
  const Guards& guards_;
  const std::vector<int>& nodes_;
  size_t depth_;
  int count_;
  Partition clusters_;
  std::vector<std::vector<int>> consumers_;
  std::vector<int> waits_;
  std::vector<bool> is_done_;
  // Indexed by cluster: its inputs from outside that have not yet run, its last node, and its nodes that could run now.
  std::vector<int> outside_waits_, last_members_;
  std::vector<std::vector<int>> runnable_;
  std::set<std::tuple<bool, int, int>> ready_;
};

class Scheduler {
 public:
  Scheduler(const FlatGraph& graph, const Guards& guards) : graph_(graph), guards_(guards) {}

  Schedule run() {
    std::vector<int> top;
    loop_nodes_.resize(graph_.loops.size());
    for (const int id : topological_order(graph_)) {
      const FlatNode& node = graph_[id];
      if (guards_.is_never_alive(id)) continue;
      (node.frame == kTopFrame ? top : loop_nodes_[node.frame][node.in_body]).push_back(id);
    }
    schedule_.loops.resize(graph_.loops.size());
    schedule_.used_ports.resize(graph_.size());
    schedule_.main = make_block(top, 0, 0);
    for (const Edge output : graph_.outputs) use(output);
    return std::move(schedule_);
  }

 private:
  void use(Edge edge) {
    const bool is_first = schedule_.last_uses.insert_or_assign(edge.key(), ++time_).second;
    if (is_first) schedule_.used_ports[edge.node].push_back(edge.port);
  }

  Block make_block(const std::vector<int>& nodes, size_t depth, int nesting) {
    if (nesting > kMaxNesting && !nodes.empty()) {
      throw error_at(graph_[nodes[0]], fmt::format("it is inside more than {} loops and branches", kMaxNesting));
    }
    Block block;
    const std::vector<std::vector<int>> groups = LevelScheduler(graph_, guards_, nodes, depth).run();
    for (const std::vector<int>& group : groups) {
      Step& step = block.emplace_back(Step{group[0]});
      if (guards_.of(step.node).size() == depth) {
        add_node(step.node, nesting);
      } else {
        step.predicate = guards_.of(step.node)[depth].predicate;
        use(step.predicate);
        std::array<std::vector<int>, 2> sides;
        for (const int id : group) sides[guards_.of(id)[depth].side].push_back(id);
        for (const int side : {1, 0}) step.sides[side] = make_block(sides[side], depth + 1, nesting + 1);
      }
      step.time = time_;
    }
    return block;
  }

  void add_node(int id, int nesting) {
    const FlatNode& node = graph_[id];
    if (node.role != Role::Token) {
      for (const Edge input : node.inputs) use(input);
    }
    if (node.role == Role::Decided) use({node.target, 1});
    if (node.role != Role::Loop) return;
    const Loop& loop = graph_.loops[node.number];
    for (const LoopVariable& variable : loop.variables) use(variable.initial);
    schedule_.loops[node.number].condition = make_block(loop_nodes_[node.number][0], 0, nesting + 1);
    use(loop.condition);
    schedule_.loops[node.number].body = make_block(loop_nodes_[node.number][1], 0, nesting + 1);
    for (const LoopVariable& variable : loop.variables) use(variable.next);
  }

  const FlatGraph& graph_;
  const Guards& guards_;
  // For each loop, the nodes of its condition and of its body.
  std::vector<std::array<std::vector<int>, 2>> loop_nodes_;
  Schedule schedule_;
  int time_ = 0;
};

}  // namespace

Schedule make_schedule(const FlatGraph& graph, const Guards& guards) { return Scheduler(graph, guards).run(); }

}  // namespace ingot::tf

// Finds which loop each node is in. At first each Enter gets a frame of its own. Two frames are then the same loop if
// some node takes values from both.
#include "compiler/frontend/tensorflow/structure/loops.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "compiler/frontend/limits.h"

namespace ingot::tf {
namespace {

constexpr std::string_view kRebuildHelp = "build the loop with tf.while_loop, and cut the graph only outside loops";

class LoopFinder {
 public:
  explicit LoopFinder(FlatGraph& graph) : graph_(graph), order_(topological_order(graph)) {}

  void run() {
    find_frames();
    if (outer_.size() == 1) return;
    make_loops();
    find_origins();
    for (const int node : order_) place(node);
    for (const int node : order_) rewrite(node);
  }

 private:
  [[noreturn]] void refuse(int node, std::string_view message) const {
    throw error_at(graph_[node], message).help(kRebuildHelp);
  }

  bool is_back_edge(int producer) const { return graph_[producer].role == Role::NextIteration; }

  bool is_loop_merge(const FlatNode& node) const {
    return std::any_of(node.inputs.begin(), node.inputs.end(), [&](Edge edge) { return is_back_edge(edge.node); });
  }

  void join_frames(int node, int a, int b) {
    if (depths_[a] != depths_[b]) refuse(node, "its inputs come from different loops");
    for (; frames_.find(a) != frames_.find(b); a = outer_[a], b = outer_[b]) frames_.join(a, b);
  }

  void find_frames() {
    frames_.add();
    frame_of_.resize(graph_.size());
    for (const int id : order_) {
      const FlatNode& node = graph_[id];
      std::optional<int> frame;
      const auto meet = [&](int producer) {
        if (is_back_edge(producer)) {
          if (node.role != Role::Merge) refuse(id, "only a Merge may follow a NextIteration");
        } else if (frame) {
          join_frames(id, *frame, frame_of_[producer]);
        } else {
          frame = frame_of_[producer];
        }
      };
      for (const Edge input : node.inputs) meet(input.node);
      for (const int input : node.after) meet(input);
      frame_of_[id] = frame.value_or(0);

      if (node.role == Role::Enter) {
        outer_.push_back(frame_of_[id]);
        depths_.push_back(depths_[frame_of_[id]] + 1);
        frame_of_[id] = frames_.add();
        if (depths_.back() > kMaxNesting) {
          throw error_at(node, fmt::format("it is inside more than {} loops", kMaxNesting));
        }
      }
      const bool needs_loop = node.role == Role::Exit || node.role == Role::NextIteration ||
                              node.role == Role::LoopCond || is_loop_merge(node);
      if (needs_loop && frame_of_[id] == 0) refuse(id, "no Enter leads to it, so it is not inside a loop");
      if (node.role == Role::Exit) frame_of_[id] = outer_[frame_of_[id]];
    }
    for (const int id : order_) {
      for (const Edge input : graph_[id].inputs) {
        if (is_back_edge(input.node)) join_frames(id, frame_of_[id], frame_of_[input.node]);
      }
    }
    for (const Edge output : graph_.outputs) {
      if (frame_of_[output.node] == 0) continue;
      throw error_at(graph_[output.node], "it is inside a loop, so it cannot be an output")
          .help("name one of the loop's Exit nodes, or something after them");
    }
  }

  int loop_of_frame(int frame) { return frame == 0 ? kTopFrame : loop_numbers_.at(frames_.find(frame)); }

  void make_loops() {
    for (const int id : order_) {
      if (graph_[id].role != Role::Enter) continue;
      if (loop_numbers_.emplace(frames_.find(frame_of_[id]), graph_.loops.size()).second) {
        const Node& def = *graph_[id].def;
        const int node = graph_.add_beside(id, Role::Loop);
        graph_[node].number = static_cast<int>(graph_.loops.size());
        graph_[node].frame = loop_of_frame(outer_[frame_of_[id]]);
        graph_.loops.push_back({node, def.get<std::string>("frame_name", def.name), !def.op.ends_with("Enter")});
      }
      graph_[graph_.loops[loop_of_frame(frame_of_[id])].node].after.push_back(id);
    }
    for (const int id : order_) {
      graph_[id].frame = loop_of_frame(frame_of_[id]);
      if (graph_[id].role != Role::LoopCond) continue;
      Loop& loop = graph_.loops[graph_[id].frame];
      if (loop.condition.node >= 0) refuse(id, fmt::format("loop '{}' has two LoopCond nodes", loop.name));
      loop.condition = {id};
      graph_[loop.node].def = graph_[id].def;
    }
    for (const Loop& loop : graph_.loops) {
      if (loop.condition.node < 0) refuse(loop.node, fmt::format("loop '{}' has no LoopCond", loop.name));
    }
  }

  void find_origins() {
    origins_.resize(graph_.size());
    for (const int id : order_) {
      const FlatNode& node = graph_[id];
      origins_[id] = node.role == Role::Forward ? origin(node.inputs[0]) : Edge{id};
    }
    is_loop_switch_.resize(graph_.size());
    for (const int id : order_) {
      const FlatNode& node = graph_[id];
      is_loop_switch_[id] = node.role == Role::Switch && graph_[origin(node.inputs[1]).node].role == Role::LoopCond;
    }
  }

  // Looks through identities.
  Edge origin(Edge edge) const { return edge.port == 0 ? origins_[edge.node] : edge; }

  // Whether the value is the false output of a loop's Switch, which is alive only when the loop ends.
  bool is_final(Edge edge) const { return is_loop_switch_[origin(edge).node] && origin(edge).port == 0; }

  // Marks where bodies start, and finds the loops' variables.
  void place(int id) {
    FlatNode& node = graph_[id];
    if (node.role == Role::Exit) return;
    node.in_body = is_loop_switch_[id] || node.role == Role::NextIteration;
    if (!is_loop_merge(node)) {
      for (const Edge input : node.inputs) {
        if (is_final(input) && node.role != Role::Forward) refuse(id, "only an Exit may follow the end of a loop");
        const FlatNode& producer = graph_[input.node];
        if (producer.role == Role::Enter && producer.number == 0) {
          refuse(input.node, "it is neither a loop constant nor the start of a loop variable");
        }
      }
      return;
    }
    const int back = is_back_edge(node.inputs[0].node) ? 0 : 1;
    if (node.inputs.size() != 2 || graph_[origin(node.inputs[1 - back]).node].role != Role::Enter) {
      refuse(id, "a loop's Merge must join one Enter and one NextIteration");
    }
    std::vector<LoopVariable>& variables = graph_.loops[node.frame].variables;
    node.number = static_cast<int>(variables.size());
    variables.push_back({origin(node.inputs[1 - back]), id, node.inputs[back]});
    node.role = Role::Argument;
    node.inputs.clear();
    node.after.clear();
  }

  void rewrite(int id) {
    FlatNode& node = graph_[id];
    if (node.role == Role::Exit) return rewrite_exit(id);
    if (is_loop_switch_[id]) node.inputs.resize(1);
    for (Edge& input : node.inputs) {
      if (is_loop_switch_[input.node] && input.port == 1) input.port = 0;
    }
    if (node.role == Role::Enter) node.frame = graph_[graph_.loops[node.frame].node].frame;
    const bool only_routes = node.role == Role::Enter || node.role == Role::NextIteration ||
                             node.role == Role::LoopCond || is_loop_switch_[id];
    if (only_routes) node.role = Role::Forward;
  }

  void rewrite_exit(int id) {
    FlatNode& node = graph_[id];
    if (!is_final(node.inputs[0])) refuse(id, "an Exit must follow the false output of its loop's Switch");
    const FlatNode& fork = graph_[origin(node.inputs[0]).node];
    const int loop = graph_.loops[fork.frame].node;
    const Edge value = origin(fork.inputs[0]);
    node.role = Role::Forward;
    node.after = {loop};
    if (graph_[value.node].role == Role::Argument) {
      node.inputs = {{loop, graph_[value.node].number}};
    } else if (graph_[value.node].frame != fork.frame) {
      node.inputs = {value};
    } else {
      refuse(id, "only a loop variable or a loop constant may leave a loop");
    }
  }

  FlatGraph& graph_;
  std::vector<int> order_;
  // Frame 0 is the top level.
  Partition frames_;
  std::vector<int> outer_ = {0};
  std::vector<int> depths_ = {0};
  std::vector<int> frame_of_;
  std::map<int, int> loop_numbers_;
  std::vector<Edge> origins_;
  std::vector<bool> is_loop_switch_;
};

// Whatever follows a part of the body is in the body too.
void spread_bodies(FlatGraph& graph) {
  for (const int id : topological_order(graph)) {
    FlatNode& node = graph[id];
    const auto follow = [&](int producer) {
      node.in_body |= graph[producer].frame == node.frame && graph[producer].in_body;
    };
    for (const Edge input : node.inputs) follow(input.node);
    for (const int input : node.after) follow(input);
  }
}

}  // namespace

void recover_loops(FlatGraph& graph) {
  LoopFinder(graph).run();
  if (!graph.loops.empty()) spread_bodies(graph);
}

}  // namespace ingot::tf

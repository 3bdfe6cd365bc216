// The live part of a model as one graph: functions inlined, edges resolved, and all control flow in dataflow form.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "compiler/frontend/tensorflow/graph.h"
#include "compiler/support/error.h"

namespace ingot::tf {

struct Edge {
  int node = -1;
  int port = 0;

  bool operator==(const Edge&) const = default;
  uint64_t key() const { return static_cast<uint64_t>(node) << 32 | static_cast<uint32_t>(port); }
};

enum class Role : uint8_t {
  Op,         // imported through the op table
  Input,      // the fed tensor `number`
  Token,      // computes nothing, and only carries order and deadness
  Forward,    // output k is input k
  Read,       // the input as it is now, where that is a reference to a variable
  Truth,      // the input as If and While test it
  CaseBelow,  // whether 0 <= input < number
  Switch,
  Merge,

  // recover_loops() replaces these...
  Enter,  // `number` is 1 for a loop constant
  Exit,
  NextIteration,
  LoopCond,
  // ...with these.
  Loop,      // runs loops[number]; output k is the last value of its variable k
  Argument,  // a loop variable as an iteration starts

  // recover_branches() splits a Merge into these. They set its outputs from inside the branches.
  Feed,       // the input becomes the value of Merge `target`, and `number` its value_index
  Undecided,  // no input has reached Merge `target` yet
  Decided,    // whether one has; if `number` is 1, the call fails otherwise
};

constexpr int kTopFrame = -1;

struct FlatNode {
  // For a node that inlining or lowering made, the node that it stands for.
  const Node* def = nullptr;
  // Null in the main graph.
  const FunctionDef* function = nullptr;
  Role role = Role::Op;
  int number = 0;
  int target = -1;
  std::vector<Edge> inputs;
  // Control inputs.
  std::vector<int> after;
  // The innermost loop around it, and whether it is in that loop's body rather than its condition.
  int frame = kTopFrame;
  bool in_body = false;
  // Its place in FlatGraph::calls, or -1 in the main graph.
  int call = -1;
};

// One inlined copy of a function.
struct InlinedCall {
  // A call, an If, a Case or a While.
  const Node* caller = nullptr;
  // The copy that `caller` is in, or -1.
  int parent = -1;
  bool is_control_flow = false;
  // Whether it is, or is inside, a function with jit_compile=True.
  bool follows_xla = false;
};

struct LoopVariable {
  Edge initial;
  int argument = -1;
  Edge next;
};

struct Loop {
  int node = -1;
  std::string name;
  bool is_functional = false;
  Edge condition;
  std::vector<LoopVariable> variables;
};

struct FlatGraph {
  std::vector<FlatNode> nodes;
  std::vector<Edge> outputs;
  std::vector<Loop> loops;
  std::vector<InlinedCall> calls;
  // Copies of function nodes, with the caller's attributes filled in.
  std::vector<std::unique_ptr<Node>> specialised;

  FlatNode& operator[](int node) { return nodes[node]; }
  const FlatNode& operator[](int node) const { return nodes[node]; }
  int size() const { return static_cast<int>(nodes.size()); }
  // Adds a node that stands for the same definition as `like`, in the same frame.
  int add_beside(int like, Role role, std::vector<Edge> inputs = {});
};

// "node 'a/b' (Add)", with the function that it is in.
std::string describe(const FlatNode& node);
UserError error_at(const FlatNode& node, std::string_view message);

// Depth first, inputs before their consumers, ignoring the edges that leave a NextIteration. Refuses other cycles.
std::vector<int> topological_order(const FlatGraph& graph);

// Disjoint sets of the numbers below some count.
class Partition {
 public:
  explicit Partition(int count = 0);
  int add();
  int find(int member);
  // The lower number goes on naming the set.
  void join(int a, int b);

 private:
  std::vector<int> parents_;
};

}  // namespace ingot::tf

// The part of a model that the outputs need, as one graph with its functions inlined.
//
// All control flow has TensorFlow 1's dataflow form. A Switch sends its input to one of two outputs and leaves the
// other "dead". A node with a dead input is dead too and does not run, but for a Merge, which passes on whichever input
// is alive. A loop runs in a "frame", which values reach through Enter nodes and leave through Exit nodes.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "compiler/frontend/tensorflow/graph.h"
#include "compiler/support/error.h"

namespace ingot::tf {

// Output number `port` of a node.
struct Edge {
  int node = -1;
  int port = 0;

  bool operator==(const Edge&) const = default;
  uint64_t key() const { return static_cast<uint64_t>(node) << 32 | static_cast<uint32_t>(port); }
};

// What the importer does with a node. Most are ops; the others only steer values.
enum class Role : uint8_t {
  Op,         // imported through the op table
  Input,      // the fed tensor `number`
  Token,      // computes nothing, like a NoOp: it only orders other nodes, or makes them dead
  Forward,    // output k is input k
  Read,       // its input or, if that is a reference to a variable, the variable's current value
  Truth,      // its input as a bool scalar, by the rule of If and While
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
  // The node in the file. One that inlining or lowering made has the node that it was made for.
  const Node* def = nullptr;
  // Null in the main graph.
  const FunctionDef* function = nullptr;
  Role role = Role::Op;
  // These two mean what Role says.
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

// Union-find over the numbers from 0 to some count.
class Partition {
 public:
  explicit Partition(int count = 0);
  int add();
  int find(int member);
  // The joined set is named by the lower of the two names.
  void join(int a, int b);

 private:
  std::vector<int> parents_;
};

}  // namespace ingot::tf

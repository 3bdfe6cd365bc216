// The walk behind flatten(). A node is made when something live first asks for it, and a queued task then asks for
// its inputs, so nothing here recurses along the graph.
#pragma once

#include <deque>
#include <functional>
#include <map>

#include "compiler/frontend/tensorflow/structure/flatten.h"

namespace ingot::tf {

class Inliner {
 public:
  Inliner(const GraphIndex& index, const Endpoints& endpoints) : index_(index), endpoints_(endpoints) {}
  FlatGraph run();

 private:
  struct Scope;

  // One tensor, before the flat node behind it is asked for.
  struct Reference {
    // Null for an argument of the function, which `port` then numbers.
    const Node* node = nullptr;
    int port = 0;
    // The output's name, if a function's body gave one.
    std::string output;
  };

  // A node of the main graph or of one inlined body, once it is live.
  struct Instance {
    Scope* scope = nullptr;
    // With the caller's attributes filled in, and as the file has it.
    const Node* def = nullptr;
    const Node* original = nullptr;
    std::vector<Reference> inputs;
    std::vector<const Node*> controls;
    // The flat node. For a call or functional control flow, the one that says it has finished.
    int node = -1;
    // Whether it is a call or functional control flow. Its outputs are then flat nodes of their own.
    bool is_expanded = false;
    std::function<Edge(int port)> make_output;
    std::map<int, Edge> outputs;
    // For a call, once its body is opened.
    Scope* callee = nullptr;
  };

  // The main graph, or one inlined copy of a function's body.
  struct Scope {
    const NodeIndex* nodes = nullptr;
    const FunctionDef* function = nullptr;
    Instance* caller = nullptr;
    Attrs attrs;
    int depth = 0;
    // Its place in FlatGraph::calls, and the nodes of the file that lead to it.
    int call = -1;
    std::vector<const Node*> path;
    // All of the body runs after `entry`, and `exit` runs after its side effects.
    int entry = -1;
    int exit = -1;
    std::function<Edge(int)> make_argument;
    std::map<int, Edge> arguments;
    std::unordered_map<const Node*, Instance*> instances;
    std::map<std::pair<uint64_t, int>, std::vector<int>> case_pivots;
  };

  // flatten.cpp: names and ordinary nodes.
  int add(const Instance& owner, Role role, std::vector<Edge> inputs = {}, std::vector<int> after = {});
  // Sets the node's inputs in a later task.
  int add_later(const Instance& owner, Role role, std::function<std::vector<Edge>()> inputs,
                std::vector<int> after = {});
  const Node& specialise(const Scope& scope, const Node& node);
  const Node& find_node(const Scope& scope, std::string_view name, const Node& user) const;
  std::vector<Reference> resolve(const Scope& scope, std::string_view text, const Node& user);
  // Resolves the node's inputs, but does not yet make it live.
  Instance& declare(Scope& scope, const Node& node);
  Instance& instantiate(Scope& scope, const Node& node);
  void make_plain(Instance& self);
  Edge edge(Scope& scope, const Reference& reference);
  Edge input(Instance& self, int position);
  // With no `tensor`, a feed of any of the node's outputs.
  std::optional<Edge> find_feed(Scope& scope, const Node& node, const Reference* tensor);
  // The flat node that a control edge from this node waits for.
  int completion(Scope& scope, const Node& node);
  std::vector<int> control_inputs(Instance& self);
  UserError error(const Instance& self, std::string_view message) const;

  // inline_calls.cpp: functions, and functional control flow.
  bool expand(Instance& self);
  int add_entry(Instance& self);
  Scope& open(Instance& caller, const FunctionAttr& callee, int entry, int argument_count,
              std::function<Edge(int)> make_argument);
  Scope& open_call(Instance& self);
  // Makes the body's side effects live.
  Scope& run_effects(Scope& callee);
  Edge result(Scope& callee, int port);
  std::vector<int> branch_pivots(Instance& self, int entry, Edge predicate);
  void add_case_pivots(Instance& self, int entry, Edge selector, int first, int last, std::vector<int>& pivots);
  void expand_call(Instance& self);
  void expand_branches(Instance& self, const std::vector<FunctionAttr>& branches, bool is_case);
  void expand_while(Instance& self);
  void expand_switch_n(Instance& self);

  const GraphIndex& index_;
  const Endpoints& endpoints_;
  FlatGraph graph_;
  std::deque<Scope> scopes_;
  std::deque<Instance> instances_;
  // Work lists. Calls and control flow are expanded first, since the other tasks use their make_output.
  std::vector<std::function<void()>> expansions_, tasks_;
  struct Feed {
    int number = 0;
    int node = -1;
  };
  std::multimap<const Node*, Feed> feeds_;
};

}  // namespace ingot::tf

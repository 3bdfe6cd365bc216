// Inlines calls, and lowers If, Case and While to dataflow nodes around inlined bodies.
//
// Each lowered construct has a token, a value without data, that goes through its Switch or round its loop. The body's
// nodes get a control edge from the token, which keeps them dead when they must not run. So no real argument is needed
// for that, and every argument, result and loop variable can be pruned by itself.
#include <fmt/core.h>

#include <algorithm>

#include "compiler/frontend/limits.h"
#include "compiler/frontend/tensorflow/structure/inliner.h"
#include "compiler/frontend/tensorflow/structure/op_kinds.h"

namespace ingot::tf {
namespace {

int total_count(const std::vector<FunctionArgument>& arguments, const Attrs& attrs) {
  int64_t count = 0;
  for (const FunctionArgument& argument : arguments) count += tensor_count(argument, attrs);
  return static_cast<int>(std::min<int64_t>(count, INT32_MAX));
}

std::string describe_results(const FunctionDef& function) {
  std::string types;
  for (const FunctionArgument& result : function.outputs) {
    types += (types.empty() ? "" : ", ") + (result.type == DataType::Invalid ? "?" : to_string(result.type));
  }
  return fmt::format("'{}' returns ({})", function.name, types);
}

bool must_be_compiled_by_xla(const Node& call) { return call.get<bool>("_XlaMustCompile", false); }

}  // namespace

bool Inliner::expand(Instance& self) {
  const Node& def = *self.def;
  const std::string& op = def.op;
  if (index_.custom_ops().contains(op)) return false;
  const auto later = [&](std::function<void()> expansion) {
    self.node = add(self, Role::Token);
    self.is_expanded = true;
    expansions_.push_back(std::move(expansion));
    return true;
  };
  if (index_.callee_of(def)) return later([this, &self] { expand_call(self); });
  if (op == "If" || op == "StatelessIf" || op == "_If") {
    const std::vector branches{def.get<FunctionAttr>("else_branch"), def.get<FunctionAttr>("then_branch")};
    return later([this, &self, branches] { expand_branches(self, branches, false); });
  }
  if (op == "Case" || op == "StatelessCase") {
    return later([this, &self] { expand_branches(self, self.def->get<std::vector<FunctionAttr>>("branches"), true); });
  }
  if (op == "While" || op == "StatelessWhile" || op == "_While") return later([this, &self] { expand_while(self); });
  if (op == "_SwitchN") return later([this, &self] { expand_switch_n(self); });
  return false;
}

int Inliner::add_entry(Instance& self) {
  std::vector<int> after = control_inputs(self);
  // In a graph with Switch or Enter nodes, only a call's inputs tell which loop and branch it is in.
  std::vector<Edge> inputs;
  if (self.scope->nodes->has_dataflow_control()) {
    for (const Reference& reference : self.inputs) inputs.push_back(edge(*self.scope, reference));
  }
  if (inputs.empty() && after.empty() && self.scope->function) after.push_back(self.scope->entry);
  return add(self, Role::Token, std::move(inputs), std::move(after));
}

Inliner::Scope& Inliner::open(Instance& caller, const FunctionAttr& callee, int entry, int argument_count,
                              std::function<Edge(int)> make_argument) {
  const FunctionDef* function = index_.find_function(callee.name);
  if (!function) {
    throw error(caller, fmt::format("it calls function '{}', which the file does not hold", callee.name))
        .help("export the graph together with its function library");
  }
  for (const Scope* outer = caller.scope; outer->function; outer = outer->caller->scope) {
    if (outer->function != function) continue;
    throw error(caller, fmt::format("function '{}' calls itself, and Ingot compiles no recursion", callee.name))
        .help("write the recursion as a loop");
  }
  if (caller.scope->depth >= kMaxCallDepth) {
    throw error(caller, fmt::format("functions call each other more than {} deep", kMaxCallDepth));
  }
  const int expected = total_count(function->inputs, callee.attrs);
  if (argument_count != expected) {
    throw error(caller,
                fmt::format("it passes {} arguments to '{}', which takes {}", argument_count, callee.name, expected));
  }

  Scope& scope = scopes_.emplace_back();
  scope.nodes = &index_.body(*function);
  scope.function = function;
  scope.caller = &caller;
  scope.attrs = callee.attrs;
  scope.depth = caller.scope->depth + 1;
  scope.entry = entry;
  scope.make_argument = std::move(make_argument);
  scope.path = caller.scope->path;
  scope.path.push_back(caller.original);
  scope.call = static_cast<int>(graph_.calls.size());
  const int parent = caller.scope->call;
  const bool follows_xla = (parent >= 0 && graph_.calls[parent].follows_xla) || must_be_compiled_by_xla(*caller.def);
  graph_.calls.push_back({caller.def, parent, !index_.callee_of(*caller.def), follows_xla});
  return scope;
}

Inliner::Scope& Inliner::open_call(Instance& self) {
  if (self.callee) return *self.callee;
  self.callee = &open(self, index_.callee_of(*self.def).value(), add_entry(self), static_cast<int>(self.inputs.size()),
                      [this, &self](int k) { return input(self, k); });
  return *self.callee;
}

Inliner::Scope& Inliner::run_effects(Scope& scope) {
  const FunctionDef* function = scope.function;
  Instance& caller = *scope.caller;
  std::vector<int> effects = {scope.entry};
  for (const std::string& name : function->control_returns) {
    effects.push_back(completion(scope, find_node(scope, name, *caller.def)));
  }
  // Old files list no control outputs, and there TensorFlow runs every node that has an effect.
  if (function->control_returns.empty()) {
    for (const Node* node : scope.nodes->nodes_with_effects()) effects.push_back(completion(scope, *node));
  }
  scope.exit = add(caller, Role::Token, {}, std::move(effects));
  return scope;
}

Edge Inliner::result(Scope& callee, int port) {
  Instance& caller = *callee.caller;
  int position = port;
  for (const FunctionArgument& output : callee.function->outputs) {
    const int count = tensor_count(output, callee.attrs);
    if (position >= count) {
      position -= count;
      continue;
    }
    const auto text = callee.function->returns.find(output.name);
    if (text == callee.function->returns.end()) break;
    std::vector<Reference> tensors = resolve(callee, text->second, *caller.def);
    if (tensors.empty()) break;
    const Edge value = edge(callee, {tensors[0].node, tensors[0].port + position, tensors[0].output});
    return {add(caller, Role::Forward, {value}, {callee.exit})};
  }
  throw error(caller, fmt::format("function '{}' has no result {}", callee.function->name, port));
}

void Inliner::expand_call(Instance& self) {
  Scope& scope = run_effects(open_call(self));
  graph_[self.node].after = {scope.exit};
  self.make_output = [this, &scope](int port) { return result(scope, port); };
}

// Two tokens: one that is alive if the predicate is false, and one if it is true.
std::vector<int> Inliner::branch_pivots(Instance& self, int entry, Edge predicate) {
  const int fork = add(self, Role::Switch, {{entry}, predicate});
  return {add(self, Role::Forward, {{fork, 0}}), add(self, Role::Forward, {{fork, 1}})};
}

// A balanced tree of tests. An index out of range passes none of them, and so takes the last branch.
void Inliner::add_case_pivots(Instance& self, int entry, Edge selector, int first, int last, std::vector<int>& pivots) {
  if (first + 1 == last) return pivots.push_back(entry);
  const int middle = (first + last) / 2;
  const int test = add(self, Role::CaseBelow, {selector}, {entry});
  graph_[test].number = middle;
  const std::vector<int> sides = branch_pivots(self, entry, {test});
  add_case_pivots(self, sides[1], selector, first, middle, pivots);
  add_case_pivots(self, sides[0], selector, middle, last, pivots);
}

void Inliner::expand_branches(Instance& self, const std::vector<FunctionAttr>& branches, bool is_case) {
  if (branches.empty()) throw error(self, "it has no branches");
  const int entry = add_entry(self);
  std::vector<int> pivots;
  if (is_case) {
    add_case_pivots(self, entry, input(self, 0), 0, static_cast<int>(branches.size()), pivots);
  } else {
    pivots = branch_pivots(self, entry, {add(self, Role::Truth, {input(self, 0)}, {entry})});
  }

  std::vector<Scope*> scopes;
  std::vector<Edge> exits;
  for (size_t k = 0; k < branches.size(); ++k) {
    scopes.push_back(&run_effects(open(self, branches[k], pivots[k], static_cast<int>(self.inputs.size()) - 1,
                                       [this, &self](int position) { return input(self, position + 1); })));
    exits.push_back({scopes[k]->exit});
    const FunctionDef& first = *scopes[0]->function;
    const FunctionDef& other = *scopes[k]->function;
    if (total_count(first.outputs, scopes[0]->attrs) != total_count(other.outputs, scopes[k]->attrs)) {
      throw error(self, "its branches disagree on the number of results")
          .note(describe_results(first))
          .note(describe_results(other))
          .help("make every branch return the same types, and export the model again");
    }
  }
  const int done = add(self, Role::Merge, std::move(exits));
  graph_[self.node].after = {done};
  self.make_output = [this, &self, scopes](int port) {
    std::vector<Edge> values;
    for (Scope* scope : scopes) values.push_back(result(*scope, port));
    return Edge{add(self, Role::Merge, std::move(values))};
  };
}

void Inliner::expand_switch_n(Instance& self) {
  const auto count = self.def->get<int64_t>("num_outs");
  if (count < 1 || count > kMaxNodeOutputs) throw error(self, fmt::format("it cannot have {} outputs", count));
  const Edge selector = input(self, 1);
  // All _SwitchN nodes on one index share their tests, so that their outputs get the same guards.
  std::vector<int>& pivots = self.scope->case_pivots[{selector.key(), count}];
  if (pivots.empty()) {
    add_case_pivots(self, add(self, Role::Token, {selector}), selector, 0, static_cast<int>(count), pivots);
  }
  const int entry = add_entry(self);
  graph_[self.node].after = {entry};
  self.make_output = [this, &self, &pivots, entry](int port) {
    if (port >= std::ssize(pivots)) throw error(self, fmt::format("it has no output {}", port));
    return Edge{add(self, Role::Forward, {input(self, 0)}, {entry, pivots[port]})};
  };
}

void Inliner::expand_while(Instance& self) {
  const int entry = add_entry(self);
  const int count = static_cast<int>(self.inputs.size());
  const int test = add(self, Role::LoopCond);

  struct Variable {
    int merge, fork, next;
  };
  const auto add_variable = [this, &self, test](int enter) {
    const int next = add(self, Role::NextIteration);
    const int merge = add(self, Role::Merge, {{enter}, {next}});
    return Variable{merge, add(self, Role::Switch, {{merge}, {test}}), next};
  };
  const Variable token = add_variable(add(self, Role::Enter, {{entry}}));
  const int pivot = add(self, Role::Forward, {{token.fork, 1}});

  struct Shared {
    std::map<int, Variable> variables;
    Scope* body = nullptr;
  };
  const auto shared = std::make_shared<Shared>();
  const auto variable = [this, &self, shared, add_variable, count](int k) {
    if (k >= count) throw error(self, fmt::format("it has no loop variable {}", k));
    if (const auto known = shared->variables.find(k); known != shared->variables.end()) return known->second;
    const Variable made = shared->variables[k] = add_variable(add(self, Role::Enter, {input(self, k)}));
    tasks_.emplace_back([this, shared, made, k] {
      const Edge value = result(*shared->body, k);
      graph_[made.next].inputs = {value};
    });
    return made;
  };

  Scope& condition = run_effects(open(self, self.def->get<FunctionAttr>("cond"), token.merge, count,
                                      [variable](int k) { return Edge{variable(k).merge}; }));
  shared->body = &run_effects(open(self, self.def->get<FunctionAttr>("body"), pivot, count,
                                   [variable](int k) { return Edge{variable(k).fork, 1}; }));
  const int truth = add(self, Role::Truth, {result(condition, 0)});
  graph_[test].inputs = {{truth}};
  graph_[token.next].inputs = {{pivot}};
  graph_[token.next].after = {shared->body->exit};
  const int done = add(self, Role::Exit, {{token.fork, 0}});
  graph_[self.node].after = {done};
  self.make_output = [this, &self, variable](int port) { return Edge{add(self, Role::Exit, {{variable(port).fork}})}; };
}

}  // namespace ingot::tf

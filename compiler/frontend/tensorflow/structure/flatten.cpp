// Resolves names into edges, and makes the flat node of each ordinary node.
#include <fmt/core.h>

#include <algorithm>

#include "compiler/frontend/limits.h"
#include "compiler/frontend/tensorflow/structure/inliner.h"
#include "compiler/frontend/tensorflow/structure/op_kinds.h"
#include "compiler/support/near_names.h"

namespace ingot::tf {
namespace {

bool has_placeholder(const Attr& attr) {
  if (const auto* list = std::get_if<std::vector<Attr>>(&attr.value)) {
    return std::any_of(list->begin(), list->end(), has_placeholder);
  }
  if (const auto* function = std::get_if<FunctionAttr>(&attr.value)) {
    return std::any_of(function->attrs.begin(), function->attrs.end(),
                       [](const auto& entry) { return has_placeholder(entry.second); });
  }
  return std::holds_alternative<AttrPlaceholder>(attr.value);
}

// Replaces an attribute such as "$T" with the caller's T. One that the caller leaves out stays, and reading it is an
// error.
void fill_placeholders(Attr& attr, const Attrs& given) {
  if (auto* list = std::get_if<std::vector<Attr>>(&attr.value)) {
    for (Attr& item : *list) fill_placeholders(item, given);
  } else if (auto* function = std::get_if<FunctionAttr>(&attr.value)) {
    for (auto& entry : function->attrs) fill_placeholders(entry.second, given);
  } else if (const auto* placeholder = std::get_if<AttrPlaceholder>(&attr.value)) {
    if (const auto found = given.find(placeholder->name); found != given.end()) attr = found->second;
  }
}

// The number of data inputs that a role needs at least.
size_t least_inputs(Role role) { return role == Role::Switch ? 2 : role == Role::Op || role == Role::Token ? 0 : 1; }

}  // namespace

FlatGraph flatten(const GraphIndex& index, const Endpoints& endpoints) { return Inliner(index, endpoints).run(); }

FlatGraph Inliner::run() {
  Scope& main = scopes_.emplace_back();
  main.nodes = &index_.main();
  const Node user{"the command line"};
  for (size_t k = 0; k < endpoints_.feeds.size(); ++k) {
    const TensorName& feed = endpoints_.feeds[k];
    feeds_.emplace(feed.calls.empty() ? &find_node(main, feed.node, user) : index_.find(feed),
                   Feed{static_cast<int>(k)});
  }
  for (const TensorName& fetch : endpoints_.fetches) {
    Scope* scope = &main;
    for (const Node* call : fetch.calls) scope = &open_call(declare(*scope, *call));
    graph_.outputs.push_back(edge(*scope, {&find_node(*scope, fetch.node, user), fetch.port, fetch.output}));
  }
  for (const std::string& target : endpoints_.targets) completion(main, find_node(main, target, user));
  while (!expansions_.empty() || !tasks_.empty()) {
    auto& queue = expansions_.empty() ? tasks_ : expansions_;
    const std::function<void()> task = std::move(queue.back());
    queue.pop_back();
    task();
  }
  return std::move(graph_);
}

int Inliner::add(const Instance& owner, Role role, std::vector<Edge> inputs, std::vector<int> after) {
  if (graph_.size() >= kMaxLiveNodes) {
    throw UserError(fmt::format("the graph has more than {} live nodes once its functions are inlined", kMaxLiveNodes))
        .help("export repeated parts as loops, or compile a part of the graph with --input and --output");
  }
  FlatNode& node = graph_.nodes.emplace_back(FlatNode{owner.def, owner.scope->function, role});
  node.inputs = std::move(inputs);
  node.after = std::move(after);
  node.call = owner.scope->call;
  return graph_.size() - 1;
}

int Inliner::add_later(const Instance& owner, Role role, std::function<std::vector<Edge>()> inputs,
                       std::vector<int> after) {
  const int node = add(owner, role, {}, std::move(after));
  tasks_.emplace_back([this, node, inputs = std::move(inputs)] {
    std::vector<Edge> edges = inputs();
    graph_[node].inputs = std::move(edges);
  });
  return node;
}

UserError Inliner::error(const Instance& self, std::string_view message) const {
  return error_at({self.def, self.scope->function}, message);
}

const Node& Inliner::specialise(const Scope& scope, const Node& node) {
  const auto is_open = [](const auto& entry) { return has_placeholder(entry.second); };
  if (!scope.function || std::none_of(node.attrs.begin(), node.attrs.end(), is_open)) return node;
  Node& copy = *graph_.specialised.emplace_back(std::make_unique<Node>(node));
  for (auto& entry : copy.attrs) fill_placeholders(entry.second, scope.attrs);
  return copy;
}

const Node& Inliner::find_node(const Scope& scope, std::string_view name, const Node& user) const {
  if (const Node* node = scope.nodes->find(name)) return *node;
  const std::string place = scope.function ? fmt::format("function '{}'", scope.function->name) : "the graph";
  UserError error(fmt::format("{} has no node '{}'", place, name));
  error.detail("needed by", user.name);
  const auto near = near_names(name, scope.nodes->names());
  if (!near.empty()) error.note("it has " + quoted_list(near));
  throw error;
}

std::vector<Inliner::Reference> Inliner::resolve(const Scope& scope, std::string_view text, const Node& user) {
  const TensorName name = TensorName::parse(text);
  if (!scope.function) return {{&find_node(scope, name.node, user), name.port}};

  // "argument", "argument:k", "node:output" or "node:output:k". Without the k, it is all of a list.
  const Node* node = nullptr;
  GraphIndex::Ports ports;
  const size_t colon = name.node.rfind(':');
  const std::string output = colon == std::string::npos ? "" : name.node.substr(colon + 1);
  if (colon != std::string::npos) {
    node = &find_node(scope, std::string_view(name.node).substr(0, colon), user);
    ports = index_.output_ports(specialise(scope, *node), output);
  } else {
    bool is_argument = false;
    for (const FunctionArgument& argument : scope.function->inputs) {
      ports.count = tensor_count(argument, scope.attrs);
      is_argument = argument.name == name.node;
      if (is_argument) break;
      ports.first += ports.count;
    }
    if (!is_argument) return {{&find_node(scope, name.node, user), name.port}};
  }
  if (name.node.size() < text.size()) return {{node, ports.first + std::min(name.port, kMaxNodeOutputs), output}};
  std::vector<Reference> all;
  for (int k = 0; k < ports.count; ++k) all.push_back({node, ports.first + k, output});
  return all;
}

Inliner::Instance& Inliner::declare(Scope& scope, const Node& node) {
  Instance*& known = scope.instances[&node];
  if (known) return *known;
  Instance& self = *(known = &instances_.emplace_back());
  self.scope = &scope;
  self.def = &specialise(scope, node);
  self.original = &node;
  for (const std::string& text : node.inputs) {
    if (!text.starts_with('^')) {
      for (const Reference& reference : resolve(scope, text, node)) self.inputs.push_back(reference);
      continue;
    }
    // A control edge from an argument orders nothing, since arguments are ready before the body starts.
    const auto is_it = [&](const FunctionArgument& argument) { return text.substr(1) == argument.name; };
    if (scope.function && std::any_of(scope.function->inputs.begin(), scope.function->inputs.end(), is_it)) continue;
    self.controls.push_back(&find_node(scope, std::string_view(text).substr(1), node));
  }
  return self;
}

Inliner::Instance& Inliner::instantiate(Scope& scope, const Node& node) {
  Instance& self = declare(scope, node);
  if (self.node < 0 && !expand(self)) make_plain(self);
  return self;
}

void Inliner::make_plain(Instance& self) {
  const Node& def = *self.def;
  const bool is_skipped = endpoints_.skipped && endpoints_.skipped->contains(&def);
  const Role role = is_skipped ? Role::Forward : index_.custom_ops().contains(def.op) ? Role::Op : role_of(def.op);
  if (self.inputs.size() < least_inputs(role)) throw error(self, "it has too few inputs");
  // Nothing is printed, so the values that are only printed need not be computed.
  if (role == Role::Token) self.inputs.clear();
  if (def.op == "Print" || is_skipped) self.inputs.resize(1);
  if (def.op == "Assert" && !self.inputs.empty()) {
    const auto is_computed = [](const Reference& input) { return !input.node || input.node->op != "Const"; };
    self.inputs.erase(std::remove_if(self.inputs.begin() + 1, self.inputs.end(), is_computed), self.inputs.end());
  }

  self.node = add(self, role);
  if (role == Role::Enter) graph_[self.node].number = def.get<bool>("is_constant", false);
  tasks_.emplace_back([this, &self] {
    std::vector<Edge> inputs;
    for (const Reference& reference : self.inputs) inputs.push_back(edge(*self.scope, reference));
    std::vector<int> after = control_inputs(self);
    if (inputs.empty() && after.empty() && self.scope->function) after.push_back(self.scope->entry);
    graph_[self.node].inputs = std::move(inputs);
    graph_[self.node].after = std::move(after);
  });
}

std::optional<Edge> Inliner::find_feed(Scope& scope, const Node& node, const Reference* tensor) {
  for (auto [entry, end] = feeds_.equal_range(&node); entry != end; ++entry) {
    Feed& feed = entry->second;
    const TensorName& fed = endpoints_.feeds[feed.number];
    if (fed.calls != scope.path) continue;
    if (tensor && (fed.port != tensor->port || (!fed.output.empty() && fed.output != tensor->output))) continue;
    if (feed.node < 0) {
      feed.node = add({&scope, &node}, Role::Input);
      graph_[feed.node].number = feed.number;
    }
    return Edge{feed.node};
  }
  return std::nullopt;
}

Edge Inliner::edge(Scope& scope, const Reference& reference) {
  const int port = reference.port;
  if (!reference.node) {
    if (const auto known = scope.arguments.find(port); known != scope.arguments.end()) return known->second;
    const auto source = [&scope, port] { return std::vector{scope.make_argument(port)}; };
    return scope.arguments[port] = {add_later(*scope.caller, Role::Forward, source, {scope.entry})};
  }
  if (const auto fed = find_feed(scope, *reference.node, &reference)) return *fed;
  Instance& producer = instantiate(scope, *reference.node);
  if (!producer.is_expanded) return {producer.node, port};
  if (const auto known = producer.outputs.find(port); known != producer.outputs.end()) return known->second;
  const auto source = [&producer, port] { return std::vector{producer.make_output(port)}; };
  return producer.outputs[port] = {add_later(producer, Role::Forward, source)};
}

Edge Inliner::input(Instance& self, int position) {
  if (position >= std::ssize(self.inputs)) throw error(self, "it has too few inputs");
  return edge(*self.scope, self.inputs[position]);
}

int Inliner::completion(Scope& scope, const Node& node) {
  // A fed node does not run. In a function this also holds for stateful nodes, which the function would run unasked.
  if (is_placeholder(node.op) || scope.function) {
    if (const auto fed = find_feed(scope, node, nullptr)) return fed->node;
  }
  return instantiate(scope, node).node;
}

std::vector<int> Inliner::control_inputs(Instance& self) {
  std::vector<int> nodes;
  for (const Node* control : self.controls) nodes.push_back(completion(*self.scope, *control));
  return nodes;
}

}  // namespace ingot::tf

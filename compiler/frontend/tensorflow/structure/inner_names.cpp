#include "compiler/frontend/tensorflow/structure/inner_names.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "compiler/frontend/limits.h"
#include "compiler/frontend/tensorflow/op_table.h"
#include "compiler/support/near_names.h"

namespace ingot::tf {
namespace {

using Calls = std::vector<const Node*>;

// Enough to show that a name is ambiguous, however often its function is called.
constexpr size_t kMostMatches = 10;

std::string joined(const Calls& calls, std::string_view node) {
  std::string name;
  for (const Node* call : calls) name += call->name + "/";
  return name.append(node);
}

// Those of a call, a loop or a branch.
std::vector<const FunctionDef*> functions_run_by(const GraphIndex& index, const Node& node) {
  std::vector<const FunctionDef*> functions = {index.find_function(node.op)};
  const auto add = [&](const Attr& attr) {
    if (const auto* named = std::get_if<FunctionAttr>(&attr.value))
      functions.push_back(index.find_function(named->name));
  };
  for (const auto& entry : node.attrs) {
    add(entry.second);
    if (const auto* list = std::get_if<std::vector<Attr>>(&entry.second.value)) std::ranges::for_each(*list, add);
  }
  std::erase(functions, nullptr);
  return functions;
}

class Search {
 public:
  struct Match {
    Calls calls;
    const FunctionDef* function;
    std::string node;
  };

  explicit Search(const GraphIndex& index) : index_(index) {}

  // `name` is a node in or below the functions that `caller` runs. With `is_path`, it starts with all calls on the way.
  void below(const Node& caller, std::string_view name, bool is_path) {
    if (is_path && !(name.starts_with(caller.name) && name.substr(caller.name.size()).starts_with('/'))) return;
    if (is_path) name.remove_prefix(caller.name.size() + 1);
    if (calls_.size() >= kMaxCallDepth) return;
    calls_.push_back(&caller);
    for (const FunctionDef* function : functions_run_by(index_, caller)) {
      // A function is searched again only if that found something, and never from inside itself.
      if (matches.size() >= kMostMatches || !fruitless_.emplace(function, name.size()).second) continue;
      const size_t before = matches.size();
      if (index_.body(*function).find(name)) matches.push_back({calls_, function, std::string(name)});
      for (const Node& node : function->nodes) below(node, name, is_path);
      if (matches.size() > before) fruitless_.erase({function, name.size()});
    }
    calls_.pop_back();
  }

  std::vector<Match> matches;

 private:
  const GraphIndex& index_;
  Calls calls_;
  std::set<std::pair<const FunctionDef*, size_t>> fruitless_;
};

// In the order of the file.
std::set<const Node*> nodes_before(const NodeIndex& nodes, const std::vector<TensorName>& outputs) {
  std::set<const Node*> reached;
  std::vector<std::string> work;
  for (const TensorName& output : outputs) work.push_back(output.calls.empty() ? output.node : output.calls[0]->name);
  while (!work.empty()) {
    const Node* node = nodes.find(TensorName::parse(work.back()).node);
    work.pop_back();
    if (node && reached.insert(node).second) work.insert(work.end(), node->inputs.begin(), node->inputs.end());
  }
  return reached;
}

std::vector<Search::Match> find_matches(const GraphIndex& index, std::string_view name,
                                        const std::vector<TensorName>& outputs) {
  Search by_path(index), before_outputs(index), anywhere(index);
  for (const Node& node : index.main().nodes()) by_path.below(node, name, true);
  if (!by_path.matches.empty()) return by_path.matches;
  for (const Node* node : nodes_before(index.main(), outputs)) before_outputs.below(*node, name, false);
  if (!before_outputs.matches.empty()) return before_outputs.matches;
  for (const Node& node : index.main().nodes()) anywhere.below(node, name, false);
  return anywhere.matches;
}

// Ingot cannot number the outputs of an op that it does not know, so there the name stays.
void choose_output(const GraphIndex& index, const FunctionDef& function, TensorName& tensor) {
  const Node& node = *index.find(tensor);
  if (op_table().find(node.op) || index.find_function(node.op) || index.custom_ops().contains(node.op)) {
    if (!tensor.output.empty()) tensor.port += index.output_ports(node, std::exchange(tensor.output, "")).first;
    return;
  }
  std::set<std::string> names;
  std::vector<std::string> choices;
  for (const std::string& output : used_outputs(function, node.name)) {
    names.insert(output.substr(0, output.find(':')));
    choices.push_back(joined(tensor.calls, node.name) + ":" + output);
  }
  if (tensor.output.empty() && names.size() == 1) tensor.output = *names.begin();
  if (names.empty() || names.contains(tensor.output)) return;
  throw UserError(fmt::format("Ingot does not know how {} numbers its outputs", describe(node)))
      .help("name one of " + quoted_list(choices));
}

}  // namespace

std::optional<TensorName> find_inside_functions(const GraphIndex& index, const std::string& text,
                                                const std::vector<TensorName>& outputs) {
  TensorName tensor = TensorName::parse(text);
  if (tensor.is_control) return std::nullopt;
  if (const size_t colon = tensor.node.rfind(':'); colon != std::string::npos) {
    tensor.output = tensor.node.substr(colon + 1);
    tensor.node.resize(colon);
  }
  std::vector<Search::Match> matches = find_matches(index, tensor.node, outputs);
  if (matches.empty()) return std::nullopt;
  const auto is_control_flow = [&](const Node* call) { return !index.callee_of(*call); };
  const Calls first = matches[0].calls;
  std::erase_if(matches, [&](const Search::Match& match) { return std::ranges::any_of(match.calls, is_control_flow); });
  if (matches.empty()) {
    const auto outer = std::ranges::find_if(first, is_control_flow);
    throw UserError(
        fmt::format("'{}' is inside {}, and a graph cannot be cut inside a loop or a branch", text, describe(**outer)))
        .help(fmt::format("cut it before or after '{}'", joined({first.begin(), outer}, (*outer)->name)));
  }
  if (matches.size() > 1) {
    std::vector<std::string> names;
    for (const Search::Match& match : matches)
      names.push_back(joined(match.calls, match.node) + text.substr(tensor.node.size()));
    throw UserError(fmt::format("'{}' is in more than one function call", text))
        .help("name one of " + quoted_list(names));
  }
  tensor.node = matches[0].node;
  tensor.calls = matches[0].calls;
  choose_output(index, *matches[0].function, tensor);
  return tensor;
}

std::string full_name(const FlatGraph& graph, const FlatNode& node) {
  std::string name = node.def->name;
  for (int call = node.call; call >= 0; call = graph.calls[call].parent)
    name.insert(0, graph.calls[call].caller->name + "/");
  return name;
}

std::optional<std::string> enclosing_control_flow(const FlatGraph& graph, const FlatNode& node) {
  std::optional<std::string> outermost;
  if (node.frame != kTopFrame) outermost = graph.loops[node.frame].name;
  for (int call = node.call; call >= 0; call = graph.calls[call].parent) {
    const InlinedCall& inlined = graph.calls[call];
    if (inlined.is_control_flow) outermost = full_name(graph, {.def = inlined.caller, .call = inlined.parent});
  }
  return outermost;
}

std::vector<std::string> used_outputs(const FunctionDef& function, std::string_view node) {
  std::set<std::string> outputs;
  const auto note = [&](const std::string& input) {
    if (input.starts_with(node) && input[node.size()] == ':') outputs.insert(input.substr(node.size() + 1));
  };
  for (const Node& user : function.nodes) std::ranges::for_each(user.inputs, note);
  for (const auto& entry : function.returns) note(entry.second);
  return {outputs.begin(), outputs.end()};
}

}  // namespace ingot::tf

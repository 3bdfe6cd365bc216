// Applies --input and --output to what the file declares.
#include "compiler/frontend/onnx/entry_point.h"

#include <fmt/core.h>
#include <algorithm>

#include "compiler/support/error.h"
#include "compiler/support/near_names.h"

namespace ingot::onnx {

namespace {

void require_value(const Graph& graph, const std::string& name, std::string_view flag) {
  std::vector<std::string> names = names_of(graph.inputs);
  for (const auto& [initializer, tensor] : graph.initializers) names.push_back(initializer);
  for (const Node& node : graph.nodes) names.insert(names.end(), node.outputs.begin(), node.outputs.end());
  if (!name.empty() && std::ranges::count(names, name) > 0) return;

  UserError error(fmt::format("{} '{}' is not in the model's main graph", flag, name));
  if (const auto node = std::ranges::find(graph.nodes, name, &Node::name); node != graph.nodes.end()) {
    throw error.help(fmt::format("that is a node; name a value, such as its output {}", quoted_list(node->outputs)));
  }
  const std::vector<std::string> near = near_names(name, names);
  throw error.help(near.empty() ? "`ingot inspect` lists the inputs and outputs"
                                : fmt::format("did you mean {}?", quoted_list(near)));
}

}  // namespace

EntryPoint choose_entry_point(const Model& model, const ImportOptions& options) {
  const Graph& graph = model.graph;
  if (!options.signatures.empty()) throw UserError("an ONNX model has no signatures").help("leave --signature out");
  EntryPoint entry;
  for (const std::string& name : options.outputs) require_value(graph, name, "--output");
  std::set<std::string> listed;
  for (const std::string& name : options.outputs.empty() ? names_of(graph.outputs) : options.outputs) {
    if (listed.insert(name).second) entry.outputs.push_back(name);
  }
  if (entry.outputs.empty()) throw UserError("the model has no outputs").help("name some with --output");

  std::set<std::string> fed;
  for (const InputRequest& request : options.inputs) {
    require_value(graph, request.name, "--input");
    if (!fed.insert(request.name).second) throw UserError(fmt::format("--input '{}' is given twice", request.name));
  }
  entry.nodes = live_nodes(graph, entry.outputs, fed);

  std::set<std::string_view> used(entry.outputs.begin(), entry.outputs.end());
  for (const Node* node : entry.nodes) {
    used.insert(node->inputs.begin(), node->inputs.end());
    used.insert(node->captures.begin(), node->captures.end());
  }
  // The whole model keeps even the inputs that it does not use, since callers feed all that it declares.
  std::set<std::string> declared;
  for (const Declaration& input : graph.inputs) declared.insert(input.name);
  const bool is_whole = options.outputs.empty() && std::ranges::includes(declared, fed);
  listed.clear();
  for (const Declaration& input : graph.inputs) {
    // An input that has an initialiser is a weight, unless --input names it.
    const bool is_needed = !graph.initializers.contains(input.name) && (is_whole || used.contains(input.name));
    if ((is_needed || fed.contains(input.name)) && listed.insert(input.name).second) entry.inputs.push_back(input);
  }
  for (const InputRequest& request : options.inputs) {
    if (!declared.contains(request.name)) entry.inputs.push_back({request.name});
    if (!request.sizes) continue;
    Declaration& input = *std::ranges::find(entry.inputs, request.name, &Declaration::name);
    if (input.sizes && input.sizes->size() != request.sizes->size()) {
      throw UserError(fmt::format("--input '{}' gives {} sizes, and the model's input has {}", request.name,
                                  request.sizes->size(), input.sizes->size()));
    }
    input.sizes = request.sizes;
  }
  return entry;
}

}  // namespace ingot::onnx

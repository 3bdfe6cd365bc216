#include "compiler/frontend/tflite/entry_points.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "compiler/support/near_names.h"

namespace ingot::tflite {
namespace {

constexpr std::string_view kDefaultKey = "serving_default";

const Port* find_port(const std::vector<Port>& ports, const std::string& name) {
  const auto found = std::ranges::find(ports, name, &Port::name);
  return found == ports.end() ? nullptr : &*found;
}

// A tensor's own name, or "input_0" if it has none or shares it.
std::vector<Port> name_ports(const Subgraph& graph, const std::vector<int>& tensors, std::string_view side) {
  std::map<std::string_view, int> uses;
  for (const int tensor : tensors) ++uses[graph.tensors[tensor].name];
  std::vector<Port> ports;
  for (const int tensor : tensors) {
    const std::string& name = graph.tensors[tensor].name;
    ports.push_back({name.empty() || uses[name] > 1 ? fmt::format("{}_{}", side, ports.size()) : name, tensor});
  }
  return ports;
}

std::vector<Signature> choose_signatures(const Model& model, const ImportOptions& options) {
  const std::vector<Signature>& all = model.signatures;
  std::vector<std::string> keys;
  for (const Signature& signature : all) keys.push_back(signature.key);
  std::vector<Signature> chosen;
  for (const std::string& key : options.signatures) {
    const auto found = std::ranges::find(all, key, &Signature::key);
    if (found == all.end()) {
      throw UserError(fmt::format("the model has no signature '{}'", key))
          .note(all.empty() ? "it has no signatures at all" : "it has " + quoted_list(keys, 30));
    }
    if (std::ranges::find(chosen, key, &Signature::key) == chosen.end()) chosen.push_back(*found);
  }
  if (!chosen.empty()) return chosen;
  if (all.empty()) {
    const Subgraph& graph = model.subgraphs[0];
    return {{"", 0, name_ports(graph, graph.inputs, "input"), name_ports(graph, graph.outputs, "output")}};
  }
  const auto found = all.size() == 1 ? all.begin() : std::ranges::find(all, kDefaultKey, &Signature::key);
  if (found != all.end()) return {*found};
  throw UserError(fmt::format("the model has several signatures, and none is '{}'", kDefaultKey))
      .note("it has " + quoted_list(keys, 30))
      .help("pass --signature KEY, once for each that you want");
}

class Chooser {
 public:
  Chooser(const Model& model, const ImportOptions& options, const std::vector<Signature>& chosen, const Signature& own,
          std::vector<std::string>& remarks)
      : options_(options), remarks_(remarks), chosen_(chosen), own_(own), graph_(model.subgraphs[own.subgraph]) {}

  EntryPoint run() {
    entry_ = {own_.key.empty() ? "main" : own_.key, !own_.key.empty(), own_.subgraph};
    choose_outputs();
    for (const InputRequest& request : options_.inputs) {
      if (!belongs_elsewhere(request.name, true)) add_input(resolve(request.name, true), request.sizes);
    }
    const std::vector<bool> is_needed = find_operators();
    for (const EntryInput& input : entry_.inputs) {
      if (!is_needed[input.port.tensor])
        remarks_.push_back(fmt::format("no output depends on input '{}'", input.port.name));
    }
    const bool is_whole = options_.inputs.empty() && options_.outputs.empty();
    for (const Port& port : own_.inputs) {
      if (!fed_.contains(port.tensor) && (is_whole || is_needed[port.tensor])) add_input(port, std::nullopt);
    }
    share_bounds();
    return std::move(entry_);
  }

 private:
  static const std::vector<Port>& side(const Signature& signature, bool is_input) {
    return is_input ? signature.inputs : signature.outputs;
  }

  // Whether the name is meant for another of the chosen signatures.
  bool belongs_elsewhere(const std::string& name, bool is_input) const {
    const auto has_it = [&](const Signature& signature) {
      return find_port(side(signature, is_input), name) != nullptr;
    };
    return !has_it(own_) && std::ranges::any_of(chosen_, has_it);
  }

  Port resolve(const std::string& name, bool is_input) const {
    if (const Port* port = find_port(side(own_, is_input), name)) return *port;
    const auto found = std::ranges::find(graph_.tensors, name, &Tensor::name);
    if (found != graph_.tensors.end()) return {name, static_cast<int>(found - graph_.tensors.begin())};
    if (const Port* port = find_port(side(own_, !is_input), name)) return *port;
    // The name that messages give an op stands for its first output.
    for (const Operator& op : graph_.operators) {
      if (op.name == name && !op.outputs.empty()) return {name, op.outputs[0]};
    }
    const char* kind = is_input ? "input" : "output";
    std::vector<std::string> names;
    for (const Port& port : side(own_, is_input)) names.push_back(port.name);
    UserError error(fmt::format("{} '{}' is not in the model", kind, name));
    if (!names.empty()) error.note(fmt::format("its {}s are {}", kind, quoted_list(names)));
    for (const Tensor& tensor : graph_.tensors) names.push_back(tensor.name);
    if (const auto near = near_names(name, names); !near.empty()) error.note("near it are " + quoted_list(near));
    throw error.help("`ingot inspect` lists the signatures, inputs and outputs");
  }

  void choose_outputs() {
    for (const std::string& name : options_.outputs) {
      if (!belongs_elsewhere(name, false)) entry_.outputs.push_back(resolve(name, false));
    }
    if (entry_.outputs.empty()) entry_.outputs = own_.outputs;
    std::set<std::string> names;
    for (const Port& port : entry_.outputs) {
      if (!names.insert(port.name).second) throw UserError(fmt::format("output '{}' is named twice", port.name));
    }
  }

  void add_input(const Port& port, const std::optional<std::vector<ir::InputSize>>& sizes) {
    if (!fed_.insert(port.tensor).second || !input_names_.insert(port.name).second) {
      throw UserError(fmt::format("input '{}' is named twice", port.name));
    }
    EntryInput& input = entry_.inputs.emplace_back(EntryInput{port});
    const Tensor& tensor = graph_.tensors[port.tensor];
    if (options_.lacks_heap && !sizes && tensor.shape != tensor.free_shape) {
      remarks_.push_back(fmt::format("fixed input '{}' at its stored shape {}; --input NAME=DIMS gives another",
                                     port.name, to_string(tensor.shape)));
    }
    for (const int64_t size : options_.lacks_heap ? tensor.shape : tensor.free_shape)
      input.sizes.push_back(size < 0 ? ir::InputSize() : ir::InputSize{size});
    if (sizes) input.sizes = *sizes;
  }

  // A bound on one use of a named size holds for all of them.
  void share_bounds() {
    std::map<std::string, int64_t> bounds;
    for (int pass = 0; pass < 2; ++pass) {
      for (EntryInput& input : entry_.inputs) {
        for (ir::InputSize& size : input.sizes) {
          if (size.name.empty() || (!size.bound && !bounds.contains(size.name))) continue;
          int64_t& least = bounds.try_emplace(size.name, INT64_MAX).first->second;
          size.bound = least = std::min(least, size.bound.value_or(least));
        }
      }
    }
  }

  // Walks back from the outputs, and stops at the inputs. Gives the tensors that are read.
  std::vector<bool> mark_operators(bool keeps_writes) {
    std::vector<bool> is_needed(graph_.tensors.size());
    for (const Port& port : entry_.outputs) is_needed[port.tensor] = true;
    entry_.operators.clear();
    for (auto op = graph_.operators.rbegin(); op != graph_.operators.rend(); ++op) {
      const bool may_write =
          op->outputs.empty() || std::ranges::any_of(op->inputs, [&](int tensor) {
            return !op->subgraphs.empty() && tensor != kAbsent && graph_.tensors[tensor].is_resource();
          });
      const auto is_wanted = [&](int tensor) { return is_needed[tensor] && !fed_.contains(tensor); };
      if (!(keeps_writes && may_write) && std::ranges::none_of(op->outputs, is_wanted)) continue;
      entry_.operators.push_back(&*op);
      for (const int tensor : op->inputs) {
        if (tensor != kAbsent) is_needed[tensor] = true;
      }
    }
    std::ranges::reverse(entry_.operators);
    return is_needed;
  }

  // A part that is cut out of the graph leaves the variables alone, unless it reads one.
  std::vector<bool> find_operators() {
    std::vector<bool> is_needed = mark_operators(false);
    const bool has_all_outputs =
        std::ranges::all_of(own_.outputs, [&](const Port& port) { return is_needed[port.tensor]; });
    const bool has_own_inputs = std::ranges::all_of(
        fed_, [&](int tensor) { return std::ranges::find(own_.inputs, tensor, &Port::tensor) != own_.inputs.end(); });
    const bool may_read = std::ranges::any_of(
        entry_.operators, [](const Operator* op) { return op->op == "READ_VARIABLE" || !op->subgraphs.empty(); });
    return (has_all_outputs && has_own_inputs) || may_read ? mark_operators(true) : is_needed;
  }

  const ImportOptions& options_;
  std::vector<std::string>& remarks_;
  const std::vector<Signature>& chosen_;
  const Signature& own_;
  const Subgraph& graph_;
  EntryPoint entry_;
  std::set<int> fed_;
  std::set<std::string> input_names_;
};

}  // namespace

std::vector<EntryPoint> choose_entry_points(const Model& model, const ImportOptions& options,
                                            std::vector<std::string>& remarks) {
  const std::vector<Signature> chosen = choose_signatures(model, options);
  std::vector<EntryPoint> entries;
  entries.reserve(chosen.size());
  for (const Signature& signature : chosen)
    entries.push_back(Chooser(model, options, chosen, signature, remarks).run());
  return entries;
}

std::vector<LiveOperator> live_operators(const Model& model, const std::vector<EntryPoint>& entries) {
  std::vector<LiveOperator> live;
  std::set<const Operator*> seen;
  const auto add = [&](const Subgraph& graph, const Operator& op) {
    if (seen.insert(&op).second) live.push_back({&graph, &op});
  };
  for (const EntryPoint& entry : entries) {
    for (const Operator* op : entry.operators) add(model.subgraphs[entry.subgraph], *op);
  }
  std::set<int> called;
  for (size_t n = 0; n < live.size(); ++n) {
    for (const int index : live[n].op->subgraphs) {
      if (!called.insert(index).second) continue;
      for (const Operator& op : model.subgraphs[index].operators) add(model.subgraphs[index], op);
    }
  }
  return live;
}

}  // namespace ingot::tflite

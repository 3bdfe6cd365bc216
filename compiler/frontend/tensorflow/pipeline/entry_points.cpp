// Resolves --signature, --input and --output, and fills in what they leave open.
#include "compiler/frontend/tensorflow/pipeline/entry_points.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/frontend/limits.h"
#include "compiler/frontend/tensorflow/pipeline/train_ops.h"
#include "compiler/frontend/tensorflow/structure/inner_names.h"
#include "compiler/frontend/tensorflow/structure/op_kinds.h"
#include "compiler/support/near_names.h"

namespace ingot::tf {
namespace {

const SignatureTensor* find_key(const std::vector<SignatureTensor>& tensors, std::string_view key) {
  const auto found =
      std::find_if(tensors.begin(), tensors.end(), [&](const auto& tensor) { return tensor.key == key; });
  return found == tensors.end() ? nullptr : &*found;
}

template <typename Map>
std::vector<std::string> keys_of(const Map& map) {
  std::vector<std::string> keys;
  for (const auto& entry : map) keys.push_back(entry.first);
  return keys;
}

class Chooser {
 public:
  Chooser(const Model& model, const ImportOptions& options, const GraphIndex& index, std::vector<std::string>& remarks)
      : model_(model), options_(options), index_(index), remarks_(remarks) {}

  std::vector<EntryPoint> run() {
    choose_signatures();
    std::vector<EntryPoint> entries;
    for (const std::string& key : signatures_) entries.push_back(make_entry(key, model_.signatures.at(key)));
    static const Signature kNone;
    if (entries.empty()) entries.push_back(make_entry(is_function() ? options_.functions[0].first : "main", kNone));
    return entries;
  }

 private:
  // Whether the options are those that options_of_function() made.
  bool is_function() const { return !options_.functions.empty(); }

  void choose_signatures() {
    if (is_function()) return;
    const auto& all = model_.signatures;
    for (const std::string& key : options_.signatures) {
      if (!all.contains(key)) {
        throw UserError(fmt::format("the model has no signature '{}'", key))
            .note(all.empty() ? "it has no signatures at all" : "it has " + quoted_list(keys_of(all), 30));
      }
      if (std::find(signatures_.begin(), signatures_.end(), key) == signatures_.end()) signatures_.push_back(key);
    }
    if (!signatures_.empty() || all.empty()) return;
    if (all.contains(kDefaultSignature) || all.size() == 1) {
      signatures_ = {all.size() == 1 ? all.begin()->first : kDefaultSignature};
    } else if (options_.outputs.empty()) {
      throw UserError(fmt::format("the model has several signatures, and none is '{}'", kDefaultSignature))
          .note("it has " + quoted_list(keys_of(all), 30))
          .help("pass --signature KEY, once for each that you want");
    }
  }

  // Whether the name is meant for another of the chosen signatures.
  bool belongs_elsewhere(const std::string& name, const Signature& own, bool is_input) const {
    const auto has = [&](const Signature& signature) {
      return find_key(is_input ? signature.inputs : signature.outputs, name);
    };
    return !has(own) && std::any_of(signatures_.begin(), signatures_.end(),
                                    [&](const std::string& key) { return has(model_.signatures.at(key)); });
  }

  TensorName existing(const std::string& text, const std::string& name) const {
    const TensorName tensor = TensorName::parse(text);
    if (index_.main().find(tensor.node)) return tensor;
    throw UserError(fmt::format("'{}' stands for the tensor '{}', which is not in the graph", name, text))
        .help(text.empty() ? "for a sparse or ragged tensor, name the tensors of its parts" : "name a node instead");
  }

  TensorName resolve(const std::string& name, const Signature& signature, bool is_input) const {
    const auto& own_side = is_input ? signature.inputs : signature.outputs;
    if (const SignatureTensor* keyed = find_key(own_side, name)) return existing(keyed->tensor, name);
    const TensorName tensor = TensorName::parse(name);
    if (!tensor.is_control && index_.main().find(tensor.node)) return tensor;
    if (const SignatureTensor* keyed = find_key(is_input ? signature.outputs : signature.inputs, name)) {
      return existing(keyed->tensor, name);
    }
    const auto collection = model_.collections.find(name);
    if (collection != model_.collections.end()) {
      if (collection->second.size() == 1) return existing(collection->second[0], name);
      throw UserError(
          fmt::format("collection '{}' holds {} tensors, and must hold one", name, collection->second.size()))
          .note("it holds " + quoted_list(collection->second));
    }
    std::vector<TensorName> outputs;
    for (const SignatureTensor& output : signature.outputs) outputs.push_back(TensorName::parse(output.tensor));
    if (auto inner = find_inside_functions(index_, name, outputs)) return std::move(*inner);

    UserError error(fmt::format("{} '{}' is not in the model", is_input ? "input" : "output", name));
    std::vector<std::string> keys;
    for (const SignatureTensor& keyed : own_side) keys.push_back(keyed.key);
    if (!keys.empty()) error.note("the signature has " + quoted_list(keys));
    for (const auto& [key, other] : model_.signatures) {
      if (find_key(is_input ? other.inputs : other.outputs, name))
        error.help(fmt::format("pass --signature '{}'", key));
    }
    for (const auto& more : {index_.main().names(), keys_of(model_.collections)})
      keys.insert(keys.end(), more.begin(), more.end());
    if (const auto near = near_names(tensor.node, keys); !near.empty()) error.note("near it are " + quoted_list(near));
    throw error.help("`ingot inspect` lists the likely inputs and outputs");
  }

  void choose_outputs(EntryPoint& entry, const Signature& signature) {
    std::vector<std::string>& names = entry.output_names;
    for (const std::string& name : options_.outputs) {
      if (std::find(names.begin(), names.end(), name) != names.end())
        throw UserError(fmt::format("output '{}' is named twice", name));
      if (!belongs_elsewhere(name, signature, false)) names.push_back(name);
    }
    if (names.empty()) {
      for (const SignatureTensor& output : signature.outputs) names.push_back(output.key);
    }
    if (names.empty() && !entry.is_signature) {
      names = find_losses(index_.main(), entry.effects);
      if (names.empty() && is_function()) {
        throw UserError(fmt::format("function '{}' has no output", entry.name)).help("name one too, such as the loss");
      }
      if (names.empty()) names = find_evident_outputs(index_.main());
      if (names.empty()) throw UserError("the graph has no evident output").help("name one with --output");
      remarks_.push_back("chose the outputs " + quoted_list(names, 30));
    }
    for (const std::string& name : names) entry.outputs.push_back(resolve(name, signature, false));
  }

  void choose_effects(EntryPoint& entry) const {
    for (const std::string& name : options_.effects) {
      const auto collection = model_.collections.find(name);
      const bool is_collection =
          !index_.main().find(TensorName::parse(name).node) && collection != model_.collections.end();
      for (const std::string& member : is_collection ? collection->second : std::vector{name}) {
        const std::string& node = entry.effects.emplace_back(TensorName::parse(member).node);
        if (index_.main().find(node)) continue;
        UserError error(fmt::format("--effect '{}' is not a node of the graph", member));
        if (const auto near = near_names(node, index_.main().names()); !near.empty()) {
          error.note("near it are " + quoted_list(near));
        }
        throw error.help("`ingot inspect` lists the train ops");
      }
    }
  }

  void add_named_inputs(EntryPoint& entry, const Signature& signature) const {
    for (const InputRequest& request : options_.inputs) {
      if (belongs_elsewhere(request.name, signature, true)) continue;
      EntryInput input{request.name, resolve(request.name, signature, true), request.sizes};
      for (const EntryInput& other : entry.inputs) {
        if (other.tensor != input.tensor) continue;
        throw UserError(fmt::format("inputs '{}' and '{}' are the same tensor", other.name, input.name));
      }
      for (const SignatureTensor& keyed : signature.inputs) {
        if (TensorName::parse(keyed.tensor) == input.tensor) input.in_signature = &keyed;
      }
      entry.inputs.push_back(std::move(input));
    }
  }

  void add_signature_inputs(EntryPoint& entry, const Signature& signature) const {
    for (const SignatureTensor& keyed : signature.inputs) {
      const auto is_it = [&](const EntryInput& input) { return input.tensor == TensorName::parse(keyed.tensor); };
      if (std::any_of(entry.inputs.begin(), entry.inputs.end(), is_it)) continue;
      // Tools that strip a graph may leave its signature as it was.
      if (!options_.outputs.empty() && !index_.main().find(TensorName::parse(keyed.tensor).node)) continue;
      const TensorName tensor = existing(keyed.tensor, keyed.key);
      if (!options_.inputs.empty() && index_.main().find(tensor.node)->op == "PlaceholderWithDefault") continue;
      entry.inputs.push_back({keyed.key, tensor, std::nullopt, &keyed});
    }
  }

  Endpoints endpoints(const EntryPoint& entry) const {
    Endpoints endpoints{asset_feeds(model_, index_), entry.outputs, entry.effects};
    for (const EntryInput& input : entry.inputs) endpoints.feeds.push_back(input.tensor);
    return endpoints;
  }

  // Adds the live placeholders, and drops the signature's inputs that the user's choices have made needless.
  void settle_inputs(EntryPoint& entry, size_t named_count) {
    const FlatGraph graph = flatten(index_, endpoints(entry));
    const size_t asset_count = asset_feeds(model_, index_).size();
    std::vector<bool> is_live(asset_count + entry.inputs.size());
    std::vector<const Node*> placeholders;
    for (const FlatNode& node : graph.nodes) {
      if (node.role == Role::Input) is_live[node.number] = true;
      if (node.role == Role::Op && !node.function && is_placeholder(node.def->op)) placeholders.push_back(node.def);
    }
    const bool is_whole_signature = options_.inputs.empty() && options_.outputs.empty();
    for (size_t k = entry.inputs.size(); k-- > 0;) {
      if (is_live[asset_count + k] || is_whole_signature) continue;
      if (k < named_count && !is_function()) {
        remarks_.push_back(fmt::format("no output depends on input '{}'", entry.inputs[k].name));
      } else {
        entry.inputs.erase(entry.inputs.begin() + static_cast<ptrdiff_t>(k));
      }
    }
    // In the order of the file.
    std::sort(placeholders.begin(), placeholders.end());
    std::vector<std::string> names;
    for (const Node* node : placeholders) entry.inputs.push_back({names.emplace_back(node->name), {node->name}});
    if (!names.empty()) remarks_.push_back("chose the inputs " + quoted_list(names, 30));
  }

  EntryPoint make_entry(const std::string& name, const Signature& signature) {
    EntryPoint entry{name, !signatures_.empty()};
    choose_effects(entry);
    choose_outputs(entry, signature);
    add_named_inputs(entry, signature);
    const size_t named_count = entry.inputs.size();
    add_signature_inputs(entry, signature);
    settle_inputs(entry, named_count);
    entry.plan = make_plan(index_, endpoints(entry));
    return entry;
  }

  const Model& model_;
  const ImportOptions& options_;
  const GraphIndex& index_;
  std::vector<std::string>& remarks_;
  std::vector<std::string> signatures_;
};

std::vector<std::string> split_at_commas(const std::string& text) {
  std::vector<std::string> parts;
  for (size_t start = 0; start < text.size(); start += parts.back().size() + 1) {
    parts.push_back(text.substr(start, text.find(',', start) - start));
  }
  return parts;
}

// A node is an effect if it is a NoOp, writes a variable, or is named by --effect. An effect that no function lists
// runs in all of them.
ImportOptions options_of_function(const ImportOptions& all, size_t number, const NodeIndex& nodes) {
  ImportOptions own = all;
  own.functions = {all.functions[number]};
  for (const auto& function : all.functions) {
    for (const std::string& name : split_at_commas(function.second)) std::erase(own.effects, name);
  }
  for (const std::string& name : split_at_commas(all.functions[number].second)) {
    const Node* node = nodes.find(name);
    const bool is_effect =
        (node && (node->op == "NoOp" || writes_variable(node->op))) || std::ranges::count(all.effects, name) > 0;
    (is_effect ? own.effects : own.outputs).push_back(name);
  }
  return own;
}

}  // namespace

std::vector<EntryPoint> choose_entry_points(const Model& model, const ImportOptions& options, const GraphIndex& index,
                                            std::vector<std::string>& remarks) {
  if (options.functions.empty()) return Chooser(model, options, index, remarks).run();
  if (!options.signatures.empty() || !options.outputs.empty()) {
    throw UserError("--function cannot be used with --signature or --output").help("list the outputs in --function");
  }
  std::vector<EntryPoint> entries;
  for (size_t number = 0; number < options.functions.size(); ++number) {
    const std::string& name = options.functions[number].first;
    if (std::ranges::count(entries, name, &EntryPoint::name) > 0) {
      throw UserError(fmt::format("function '{}' is named twice", name));
    }
    const ImportOptions own = options_of_function(options, number, index.main());
    entries.push_back(std::move(Chooser(model, own, index, remarks).run()[0]));
  }
  return entries;
}

std::vector<TensorName> asset_feeds(const Model& model, const GraphIndex& index) {
  std::vector<TensorName> feeds;
  for (const auto& asset : model.assets) {
    const TensorName tensor = TensorName::parse(asset.first);
    if (index.main().find(tensor.node)) feeds.push_back(tensor);
  }
  return feeds;
}

ir::Values asset_values(const Model& model, const GraphIndex& index, ir::Builder& b) {
  ir::Values values;
  for (const auto& [tensor, path] : model.assets) {
    // Relative, so that a library does not depend on where its model was.
    const std::string name = path.substr(path.rfind("/assets/") + 1);
    if (index.main().find(TensorName::parse(tensor).node))
      values.push_back(b.constant(Array::from_strings({}, {name})));
  }
  return values;
}

}  // namespace ingot::tf

// Recognising, inspecting and importing an ONNX file.
#include "compiler/frontend/onnx/format.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/frontend/onnx/element_types.h"
#include "compiler/frontend/onnx/entry_point.h"
#include "compiler/frontend/onnx/import.h"
#include "compiler/frontend/onnx/op_table.h"

namespace ingot::onnx {

namespace {

TensorSummary summarise(const Declaration& declared) {
  TensorSummary summary{declared.name,
                        declared.element_type == 0 ? declared.container : type_name(declared.element_type)};
  if (!declared.sizes) return summary;
  summary.shape.emplace();
  for (const ir::InputSize& size : *declared.sizes) summary.shape->push_back(size.fixed.value_or(-1));
  return summary;
}

class OnnxModel : public LoadedModel {
 public:
  explicit OnnxModel(const std::string& path) : model_(read_model(path)) {}

  Imported import(const ImportOptions& options) const override { return import_model(model_, options); }

  Inspection inspect(const ImportOptions& options) const override {
    Inspection found;
    found.format = "ONNX";
    found.version = model_.opsets.at("");
    found.producer = fmt::format("opset {}{}{}", found.version, model_.producer.empty() ? "" : ", ", model_.producer);
    found.node_count = std::ssize(model_.graph.nodes);
    try {
      describe_live_graph(options, found);
      const Imported imported = import(options);
      const ir::Function& function = imported.program.functions[0];
      for (size_t n = 0; n < function.inputs.size(); ++n)
        found.inputs[n] = summarise_value(function.inputs[n].name, *function.inputs[n].value);
      for (size_t n = 0; n < function.output_names.size(); ++n)
        found.outputs[n] = summarise_value(function.output_names[n], *function.body.yields[n]);
    } catch (const UserError& error) {
      found.problem = error.what();
    }
    return found;
  }

 private:
  // What can be said without importing.
  void describe_live_graph(const ImportOptions& options, Inspection& found) const {
    const EntryPoint entry = choose_entry_point(model_, options);
    for (const Declaration& input : entry.inputs) found.inputs.push_back(summarise(input));
    const std::vector<Declaration>& declared = model_.graph.outputs;
    for (const std::string& name : entry.outputs) {
      const auto output = std::ranges::find(declared, name, &Declaration::name);
      found.outputs.push_back(output == declared.end() ? TensorSummary{name} : summarise(*output));
    }
    Census census = take_census(model_, entry.nodes, parse_custom_ops(options.custom_ops));
    found.live_node_count = std::ssize(entry.nodes);
    found.constant_bytes = census.constant_bytes;
    found.ops = std::move(census.ops);
    found.loops = std::move(census.loops);
  }

  Model model_;
};

// A model starts with field 1, its IR version. So does a SavedModel, whose version is always 1.
bool recognises(std::string_view start) {
  constexpr char kVersionTag = 0x08, kOldestVersion = 3, kImplausibleVersion = 32;
  return start.size() >= 2 && start[0] == kVersionTag && start[1] >= kOldestVersion && start[1] < kImplausibleVersion;
}

std::unique_ptr<LoadedModel> load(const LoadOptions& options) { return std::make_unique<OnnxModel>(options.model); }

std::vector<SupportedOp> supported_ops() { return op_table().supported_ops(); }

}  // namespace

Format format() { return {.name = "ONNX", .recognises = recognises, .load = load, .supported_ops = supported_ops}; }

}  // namespace ingot::onnx

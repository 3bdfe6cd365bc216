// Summarises the live graph, and tries an import to see whether it compiles.
#include <algorithm>
#include <set>

#include "compiler/frontend/tensorflow/import.h"
#include "compiler/frontend/tensorflow/op_table.h"
#include "compiler/frontend/tensorflow/ops/training/traits.h"
#include "compiler/frontend/tensorflow/pipeline/input_types.h"
#include "compiler/frontend/tensorflow/pipeline/train_ops.h"
#include "compiler/frontend/tensorflow/structure/op_kinds.h"
#include "compiler/frontend/tensorflow/translate/unsupported.h"

namespace ingot::tf {
namespace {

void summarise_inputs(const EntryPoint& entry, const GraphIndex& index, Resources& resources, Inspection& inspection) {
  const std::vector<InputType> types = find_input_types(entry, index, resources);
  for (size_t k = 0; k < types.size(); ++k) {
    TensorSummary& input = inspection.inputs.emplace_back(TensorSummary{entry.inputs[k].name});
    if (types[k].dtype()) input.type = to_string(to_data_type(*types[k].dtype()));
    if (!types[k].sizes) {
      inspection.suggested_arguments.insert(inspection.suggested_arguments.end(), {"--input", input.name + "=DIMS"});
      continue;
    }
    input.shape.emplace();
    for (const ir::InputSize& size : *types[k].sizes) input.shape->push_back(size.fixed.value_or(-1));
  }
}

void summarise_graph(const std::vector<const FlatGraph*>& graphs, const CustomOps& custom_ops, Inspection& inspection) {
  inspection.ops = count_ops(graphs, custom_ops);
  for (const OpSummary& op : inspection.ops) inspection.live_node_count += op.count;
  std::set<const Node*> seen;
  for (const FlatGraph* graph : graphs) {
    for (const Loop& loop : graph->loops) {
      // A functional loop has a token among its variables.
      const int count = static_cast<int>(loop.variables.size()) - loop.is_functional;
      inspection.loops.push_back({loop.name, loop.is_functional ? "functional" : "dataflow", count});
    }
    for (const FlatNode& node : graph->nodes) {
      if (node.role != Role::Op || !seen.insert(node.def).second) continue;
      const Node& def = *node.def;
      if (!is_variable(def.op)) {
        inspection.constant_bytes += declared_bytes(def);
        continue;
      }
      inspection.variables.push_back({def.name, to_string(def.get<DataType>("dtype")),
                                      def.get<PartialShape>("shape", std::nullopt), declared_bytes(def)});
    }
  }
  std::sort(inspection.variables.begin(), inspection.variables.end(),
            [](const VariableSummary& a, const VariableSummary& b) { return a.name < b.name; });
}

void summarise(const Model& model, const ImportOptions& options, Inspection& inspection) {
  const GraphIndex index(model.graph, parse_custom_ops(options.custom_ops));
  Resources resources(model, options, index);
  const std::vector<EntryPoint> entries = choose_entry_points(model, options, index, resources.remarks());
  std::vector<const FlatGraph*> graphs;
  for (const EntryPoint& entry : entries) {
    graphs.push_back(&entry.plan.graph);
    if (entry.is_signature) inspection.signatures.push_back(entry.name);
    summarise_inputs(entry, index, resources, inspection);
    for (const std::string& name : entry.output_names) {
      inspection.outputs.push_back({name});
      if (entry.is_signature || !options.outputs.empty() || !options.functions.empty()) continue;
      inspection.suggested_arguments.insert(inspection.suggested_arguments.end(), {"--output", name});
    }
  }
  summarise_graph(graphs, index.custom_ops(), inspection);
  std::vector<std::string> used;
  for (const EntryPoint& entry : entries) {
    if (entry.is_signature) return;
    used.insert(used.end(), entry.effects.begin(), entry.effects.end());
    for (const TensorName& output : entry.outputs) used.push_back(output.node);
  }
  inspection.left_out = find_other_sinks(index.main(), used);
}

void fill_in_outputs(const ir::Program& program, Inspection& inspection) {
  auto output = inspection.outputs.begin();
  for (const ir::Function& function : program.functions) {
    for (const ir::Value* value : function.body.yields) {
      *output = summarise_value(output->name, *value);
      ++output;
    }
  }
}

bool uses_checkpoint(const Model& model, const std::string& signature) {
  try {
    const GraphIndex index(model.graph, {});
    std::vector<std::string> remarks;
    const std::vector<EntryPoint> entries = choose_entry_points(model, {.signatures = {signature}}, index, remarks);
    return std::ranges::any_of(entries[0].plan.graph.nodes, [](const FlatNode& node) {
      return op_table().has_traits(node.def->op, kUsesCheckpoint);
    });
  } catch (const UserError&) {
    return false;
  }
}

// Slots and counters that the checkpoint lacks need the graph's initialiser.
TrainingSummary summarise_training(const Model& model, ImportOptions options, const NodeIndex& nodes,
                                   const std::string& effect) {
  TrainingSummary training{.effect = effect, .suggested_arguments = {"--effect", effect}};
  std::vector<std::string>& arguments = training.suggested_arguments;
  options.effects = {effect};
  if (!model.signatures.empty() && options.outputs.empty()) {
    options.outputs = find_losses(nodes, options.effects);
    for (const std::string& loss : options.outputs) arguments.insert(arguments.end(), {"--output", loss});
  }
  Inspection found = inspect_model(model, options);
  for (const Node& node : nodes.nodes()) {
    const std::string& init = node.name;
    if (node.op != "NoOp" || !init.starts_with("init") || found.problem.find("--init") == std::string::npos) continue;
    options.init_nodes.push_back(init);
    arguments.insert(arguments.end(), {"--init", init});
    found = inspect_model(model, options);
  }
  for (const TensorSummary& output : found.outputs) training.outputs.push_back(output.name);
  arguments.insert(arguments.end(), found.suggested_arguments.begin(), found.suggested_arguments.end());
  training.problem = found.problem;
  return training;
}

void add_training(const Model& model, const ImportOptions& options, Inspection& inspection) {
  // Each is imported to see whether it compiles.
  constexpr size_t kMostTrainOps = 4;
  if (!options.effects.empty() || !options.functions.empty()) return;
  const GraphIndex index(model.graph, {});
  for (const std::string& effect : find_train_ops(index.main())) {
    if (inspection.training.size() < kMostTrainOps)
      inspection.training.push_back(summarise_training(model, options, index.main(), effect));
  }
}

}  // namespace

Inspection inspect_model(const Model& model, const ImportOptions& given) {
  Inspection inspection;
  inspection.node_count = std::ssize(model.graph.nodes);
  for (const auto& entry : model.graph.functions) inspection.node_count += std::ssize(entry.second.nodes);

  ImportOptions options = given;
  const bool needs_signature = model.signatures.size() > 1 && !model.signatures.contains(kDefaultSignature);
  if (needs_signature && options.signatures.empty() && options.outputs.empty() && options.functions.empty()) {
    for (const auto& entry : model.signatures) {
      if (uses_checkpoint(model, entry.first)) continue;
      options.signatures.push_back(entry.first);
      inspection.suggested_arguments.insert(inspection.suggested_arguments.end(), {"--signature", entry.first});
    }
  }
  try {
    add_training(model, given, inspection);
    summarise(model, options, inspection);
    fill_in_outputs(import_model(model, options).program, inspection);
  } catch (const UserError& error) {
    inspection.problem = error.what();
  }
  return inspection;
}

}  // namespace ingot::tf

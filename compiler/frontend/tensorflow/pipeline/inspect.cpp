// Summarises the live graph, and tries an import to see whether it compiles.
#include <algorithm>
#include <set>

#include "compiler/frontend/tensorflow/import.h"
#include "compiler/frontend/tensorflow/pipeline/input_types.h"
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
      if (entry.is_signature || !options.outputs.empty()) continue;
      inspection.suggested_arguments.insert(inspection.suggested_arguments.end(), {"--output", name});
    }
  }
  summarise_graph(graphs, index.custom_ops(), inspection);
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

}  // namespace

Inspection inspect_model(const Model& model, const ImportOptions& given) {
  Inspection inspection;
  inspection.node_count = std::ssize(model.graph.nodes);
  for (const auto& entry : model.graph.functions) inspection.node_count += std::ssize(entry.second.nodes);

  ImportOptions options = given;
  const bool needs_signature = model.signatures.size() > 1 && !model.signatures.contains(kDefaultSignature);
  if (needs_signature && options.signatures.empty() && options.outputs.empty()) {
    for (const auto& entry : model.signatures) {
      options.signatures.push_back(entry.first);
      inspection.suggested_arguments.insert(inspection.suggested_arguments.end(), {"--signature", entry.first});
    }
  }
  try {
    summarise(model, options, inspection);
    fill_in_outputs(import_model(model, options).program, inspection);
  } catch (const UserError& error) {
    inspection.problem = error.what();
  }
  return inspection;
}

}  // namespace ingot::tf

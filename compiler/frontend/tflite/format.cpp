// TFLite behind the interface that all formats share.
#include "compiler/frontend/tflite/format.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "compiler/frontend/limits.h"
#include "compiler/frontend/tflite/census.h"
#include "compiler/frontend/tflite/op_table.h"
#include "compiler/frontend/tflite/translator.h"
#include "compiler/support/files.h"

namespace ingot::tflite {
namespace {

std::vector<OpSummary> summarise_ops(const std::vector<LiveOperator>& live, const CustomOps& custom_ops) {
  std::map<std::string, OpSummary> by_op;
  for (const auto& [graph, op] : live) {
    const bool is_supported = custom_ops.contains(op->op) || op_table().find(op->op);
    ++by_op.try_emplace(op->op, OpSummary{op->op, 0, op->name, is_supported}).first->second.count;
  }
  std::vector<OpSummary> ops;
  ops.reserve(by_op.size());
  for (const auto& entry : by_op) ops.push_back(entry.second);
  return ops;
}

// An accelerator's compiler replaces the network by one custom op, which holds that accelerator's machine code.
void refuse_accelerator(const std::string& op) {
  static const std::map<std::string, std::string> kAccelerators = {{"ethos-u", "an Arm Ethos-U NPU"},
                                                                   {"edgetpu-custom-op", "an Edge TPU"},
                                                                   {"NeutronGraph", "an NXP Neutron NPU"},
                                                                   {"DISPATCH_OP", "an NPU"},
                                                                   {"vsi-npu", "a VeriSilicon NPU"}};
  const auto found = kAccelerators.find(op);
  if (found == kAccelerators.end()) return;
  throw UserError(
      fmt::format("the model was compiled for {}: its op '{}' holds machine code, not a network", found->second, op))
      .help("compile the .tflite file that was given to that accelerator's compiler");
}

void require_supported(const std::vector<OpSummary>& ops) {
  bool lacks_any = false, lacks_flex = false;
  for (const OpSummary& op : ops) {
    if (op.is_supported) continue;
    refuse_accelerator(op.op);
    lacks_any = true;
    lacks_flex |= op.op.starts_with("Flex");
  }
  try {
    if (lacks_any) refuse_unsupported_ops(ops);
  } catch (UserError& error) {
    if (lacks_flex) error.help("or compile the SavedModel that it was converted from: Flex ops are TensorFlow's own");
    throw;
  }
}

TensorSummary summarise_port(const Subgraph& graph, const Port& port) {
  const Tensor& tensor = graph.tensors[port.tensor];
  return {port.name, tensor.type_name, tensor.free_shape};
}

std::vector<TensorSummary> summarise_ports(const Subgraph& graph, const std::vector<Port>& ports) {
  std::vector<TensorSummary> list;
  list.reserve(ports.size());
  for (const Port& port : ports) list.push_back(summarise_port(graph, port));
  return list;
}

void summarise_graph(const std::vector<LiveOperator>& live, Inspection& found) {
  std::set<const char*> buffers;
  for (const auto& [graph, op] : live) {
    if (op->op == "WHILE") found.loops.push_back({op->name, "functional", static_cast<int>(op->inputs.size())});
    for (const int input : op->inputs) {
      const std::string_view data = input == kAbsent ? "" : graph->tensors[input].data;
      if (buffers.insert(data.data()).second) found.constant_bytes += std::ssize(data);
    }
  }
  found.live_node_count = std::ssize(live);
}

void summarise_program(const ir::Program& program, Inspection& found) {
  auto input = found.inputs.begin(), output = found.outputs.begin();
  for (const ir::Function& function : program.functions) {
    for (const ir::Input& each : function.inputs) (input++)->shape = summarise_value("", *each.value).shape;
    for (const ir::Value* each : function.body.yields) (output++)->shape = summarise_value("", *each).shape;
  }
  for (const ir::State& state : program.states) {
    const Array& first = state.initial;
    found.variables.push_back({state.name, long_type_name(first.dtype()), first.shape(), first.byte_count()});
  }
}

class TfliteModel : public LoadedModel {
 public:
  explicit TfliteModel(Model model) : model_(std::move(model)) {}

  Imported import(const ImportOptions& options) const override {
    refuse_tensorflow_flags(options, "a TFLite model");
    Imported imported{.files = {model_.path}};
    CustomOps custom_ops = parse_custom_ops(options.custom_ops);
    const std::vector<EntryPoint> entries = choose_entry_points(model_, options, imported.remarks);
    const std::vector<LiveOperator> live = live_operators(model_, entries);
    require_within_limits(model_, entries, live, options.max_weight_bytes);
    require_supported(summarise_ops(live, custom_ops));

    Translator translator(model_, std::move(custom_ops), options.max_weight_bytes, imported.program);
    std::set<int> initialisers;
    for (const auto& [graph, op] : live) {
      if (op->op != "CALL_ONCE" || op->subgraphs.empty()) continue;
      if (initialisers.insert(op->subgraphs[0]).second) translator.initialise(op->subgraphs[0]);
    }
    for (const EntryPoint& entry : entries) translator.add_function(entry, options.favours_speed);
    return imported;
  }

  Inspection inspect(const ImportOptions& given) const override {
    Inspection found{.format = "TFLite", .version = model_.version};
    found.producer =
        fmt::format("schema version {}{}", model_.version, model_.description.empty() ? "" : ", " + model_.description);
    for (const Subgraph& graph : model_.subgraphs) found.node_count += std::ssize(graph.operators);
    for (const Signature& signature : model_.signatures) {
      const Subgraph& graph = model_.subgraphs[signature.subgraph];
      found.all_signatures[signature.key] = {summarise_ports(graph, signature.inputs),
                                             summarise_ports(graph, signature.outputs)};
    }
    ImportOptions options = given;
    if (options.signatures.empty() && found.all_signatures.size() > 1 &&
        !found.all_signatures.contains("serving_default")) {
      for (const auto& entry : found.all_signatures) {
        options.signatures.push_back(entry.first);
        found.suggested_arguments.insert(found.suggested_arguments.end(), {"--signature", entry.first});
      }
    }
    try {
      summarise_entries(options, found);
      summarise_program(import(options).program, found);
    } catch (const UserError& error) {
      found.problem = error.what();
    }
    return found;
  }

 private:
  void summarise_entries(const ImportOptions& options, Inspection& found) const {
    std::vector<std::string> remarks;
    const std::vector<EntryPoint> entries = choose_entry_points(model_, options, remarks);
    for (const EntryPoint& entry : entries) {
      const Subgraph& graph = model_.subgraphs[entry.subgraph];
      if (entry.is_signature) found.signatures.push_back(entry.name);
      for (const EntryInput& input : entry.inputs) found.inputs.push_back(summarise_port(graph, input.port));
      for (const Port& port : entry.outputs) found.outputs.push_back(summarise_port(graph, port));
    }
    const std::vector<LiveOperator> live = live_operators(model_, entries);
    summarise_graph(live, found);
    found.ops = summarise_ops(live, parse_custom_ops(options.custom_ops));
  }

  Model model_;
};

// A file past the usual limit is read only once the options are known to allow it.
class LargeFile : public LoadedModel {
 public:
  explicit LargeFile(std::string path) : path_(std::move(path)) {}

  Imported import(const ImportOptions& options) const override { return read(options).import(options); }
  Inspection inspect(const ImportOptions& options) const override { return read(options).inspect(options); }

 private:
  TfliteModel read(const ImportOptions& options) const {
    if (InputFile(path_).size() > options.max_weight_bytes) {
      throw UserError(fmt::format("'{}' is larger than the limit of {} GiB", path_, options.max_weight_bytes >> 30))
          .help("on a 64-bit target, compile with --weights-file, which lifts the limit");
    }
    return TfliteModel(parse_model(read_file(path_), path_));
  }

  std::string path_;
};

std::unique_ptr<LoadedModel> load(const LoadOptions& options) {
  if (InputFile(options.model).size() > kMaxWeightBytes) return std::make_unique<LargeFile>(options.model);
  return std::make_unique<TfliteModel>(parse_model(read_file(options.model), options.model));
}

std::vector<SupportedOp> supported_ops() { return op_table().supported_ops(); }

}  // namespace

Format format() { return {"TFLite", has_identifier, load, supported_ops}; }

}  // namespace ingot::tflite

// The importer from end to end: choose the live nodes, check that all are supported, declare the inputs, and translate.
#include "compiler/frontend/onnx/import.h"

#include <fmt/core.h>
#include <algorithm>

#include "compiler/frontend/equal_sizes.h"
#include "compiler/frontend/format.h"
#include "compiler/frontend/limits.h"
#include "compiler/frontend/onnx/element_types.h"
#include "compiler/frontend/onnx/entry_point.h"
#include "compiler/frontend/onnx/translator.h"
#include "compiler/interpreter/fold.h"

namespace ingot::onnx {

using namespace ir;

namespace {

DType port_type(const Declaration& port, std::string_view role) {
  if (const auto dtype = to_dtype(port.element_type)) return *dtype;
  const std::string what = port.container.empty()
                               ? fmt::format("holds {}, a type that Ingot lacks", type_name(port.element_type))
                               : fmt::format("is a {}, and a library takes and gives only tensors", port.container);
  throw UserError(fmt::format("{} '{}' {}", role, port.name, what))
      .help("cut the graph at other values, with --input and --output");
}

// Gives the type of a value inside the graph, by importing the nodes before it. If those cannot be imported, which is
// the usual reason to cut, the file's word is taken.
DType infer_cut(const Model& model, const ImportOptions& options, Declaration& cut) {
  ImportOptions before = options;
  before.outputs = {cut.name};
  before.favours_speed = false;
  std::erase_if(before.inputs, [&](const InputRequest& request) {
    return std::ranges::count(model.graph.inputs, request.name, &Declaration::name) == 0;
  });
  try {
    const Imported imported = import_model(model, before);
    const Value* value = imported.program.functions[0].body.yields[0];
    if (!cut.sizes) {
      cut.sizes.emplace();
      for (const Expr& size : value->shape()) cut.sizes->push_back({size.as_int()});
    }
    return value->dtype();
  } catch (const UserError&) {
    for (const auto* declarations : {&model.graph.other_declarations, &model.graph.outputs}) {
      const auto found = std::ranges::find(*declarations, cut.name, &Declaration::name);
      if (found == declarations->end()) continue;
      if (!cut.sizes) cut.sizes = found->sizes;
      return port_type(*found, "input");
    }
  }
  return DType::F32;
}

Value* add_input(Builder& b, const Model& model, const ImportOptions& options, Declaration input) {
  const bool is_cut = std::ranges::count(model.graph.inputs, input.name, &Declaration::name) == 0;
  const DType dtype = is_cut ? infer_cut(model, options, input) : port_type(input, "input");
  if (input.is_optional && std::ranges::count(options.inputs, input.name, &InputRequest::name) == 0) {
    throw UserError(fmt::format("input '{}' is optional, and a library's inputs are always given", input.name))
        .help(fmt::format("to take it as a tensor that is always there, pass --input '{}'", input.name));
  }
  if (!input.sizes) {
    throw UserError(fmt::format("the model does not give the rank of input '{}'", input.name))
        .help(fmt::format("give its sizes, as in --input '{}=?,3'", input.name));
  }
  const auto is_absurd = [](const InputSize& size) { return size.fixed > kMaxSize; };
  if (input.sizes->size() > kMaxRank || std::ranges::any_of(*input.sizes, is_absurd)) {
    throw UserError(
        fmt::format("input '{}' has more than {} axes, or a size above {}", input.name, kMaxRank, kMaxSize));
  }
  return b.input(input.name, dtype, *input.sizes);
}

Value* output_tensor(Builder& b, const Graph& graph, const std::string& name, const Item& item) {
  const auto declared = std::ranges::find(graph.outputs, name, &Declaration::name);
  if (declared != graph.outputs.end() && declared->element_type != 0) port_type(*declared, "output");
  if (!item.is(Item::Kind::Tensor))
    port_type({.name = name, .container = item.is(Item::Kind::Sequence) ? "sequence" : "value that is always empty"},
              "output");
  if (item.has_value)
    b.check(load(item.has_value), literal_message(fmt::format("the optional output '{}' is empty", name)));
  return item.value;
}

}  // namespace

Imported import_model(const Model& model, const ImportOptions& options) {
  refuse_tensorflow_flags(options, "an ONNX model");
  const CustomOps custom_ops = parse_custom_ops(options.custom_ops);
  const EntryPoint entry = choose_entry_point(model, options);
  const Census census = take_census(model, entry.nodes, custom_ops);
  if (!std::ranges::all_of(census.ops, &OpSummary::is_supported)) refuse_unsupported_ops(census.ops);
  require_weights_within(census.constant_bytes, options.max_weight_bytes);

  Imported imported;
  Function& function = imported.program.functions.emplace_back();
  function.name = "main";
  Builder b(imported.program, function, fold_op);
  const CallFrame frame{model.opsets};
  Scope scope{model.graph, frame};
  for (const Declaration& input : entry.inputs) scope.items[input.name] = Item::of(add_input(b, model, options, input));
  TensorReader reader(model, options.allow_outside_files);
  Translator translator(model, custom_ops, reader, b, census.node_count);
  const auto translate = [&](Builder& into) {
    translator.set_builder(into);
    Scope own = scope;
    const Items results = translator.run(own, entry.nodes, entry.outputs);
    Values outputs;
    for (size_t n = 0; n < results.size(); ++n)
      outputs.push_back(output_tensor(into, model.graph, entry.outputs[n], results[n]));
    return outputs;
  };
  const Values outputs = translate(b);
  for (size_t n = 0; n < outputs.size(); ++n) b.output(entry.outputs[n], outputs[n]);
  if (options.favours_speed) add_version_for_equal_sizes(imported.program, function, translate);

  for (const Node* node : entry.nodes) {
    if (node->op != "ai.onnx.ml.ZipMap") continue;
    imported.remarks.push_back(fmt::format(
        "'{}' is a matrix, not ZipMap's maps: it has a column for each class, in the model's order", node->outputs[0]));
  }
  imported.files = {model.path};
  imported.files.insert(imported.files.end(), reader.files().begin(), reader.files().end());
  return imported;
}

}  // namespace ingot::onnx

#include "compiler/frontend/tflite/translator.h"

#include <fmt/core.h>

#include <cmath>

#include "compiler/frontend/custom_call.h"
#include "compiler/frontend/equal_sizes.h"
#include "compiler/frontend/format.h"
#include "compiler/frontend/tflite/constants.h"
#include "compiler/frontend/tflite/custom_options.h"
#include "compiler/frontend/tflite/op_table.h"
#include "compiler/interpreter/fold.h"
#include "compiler/interpreter/interpreter.h"
#include "compiler/ir/range.h"

namespace ingot::tflite {

using namespace ir;

namespace {

constexpr int64_t kMaxInitialiserIterations = 100'000;

void require_usable(const Model& model, const Tensor& tensor) {
  if (!tensor.problem.empty()) {
    throw UserError(fmt::format("tensor '{}' {}, which Ingot does not support", tensor.name, tensor.problem))
        .help("convert the model with built-in ops only, and with float, int8 or int16 tensors");
  }
  // Nothing reads the quantisation of a bias.
  if (tensor.scales.empty() || byte_size(*tensor.dtype) > 2) return;
  for (size_t n = 0; n < tensor.scales.size(); ++n) {
    const int64_t zero_point = tensor.zero_points[n];
    if (std::isfinite(tensor.scales[n]) && tensor.scales[n] >= 0 && fits({zero_point, zero_point}, *tensor.dtype))
      continue;
    throw damaged(model.path, fmt::format("the {} tensor '{}' has scale {} and zero point {}", tensor.type_name,
                                          tensor.name, tensor.scales[n], zero_point));
  }
}

int64_t op_count(const Model& model) {
  int64_t count = 0;
  for (const Subgraph& graph : model.subgraphs) count += std::ssize(graph.operators);
  return count;
}

void note_quantization(const Tensor& tensor, const std::string& name, std::map<std::string, Quantization>& ports) {
  if (tensor.scales.size() != 1 || !(tensor.scales[0] > 0) || !std::isfinite(tensor.scales[0])) return;
  ports[name] = {tensor.scales[0], static_cast<int32_t>(tensor.zero_points[0])};
}

}  // namespace

Translator::Translator(const Model& model, CustomOps custom_ops, int64_t max_weight_bytes, Program& program)
    : model_(model),
      custom_ops_(std::move(custom_ops)),
      program_(program),
      states_(program),
      max_weight_bytes_(max_weight_bytes),
      budget_(op_count(model)) {}

void Translator::initialise(int subgraph) {
  const Subgraph& graph = model_.subgraphs[subgraph];
  Function function;
  Builder b(program_, function, fold_op);
  builder_ = &b;
  constants_.clear();
  Items items(graph.tensors.size());
  for (const Operator& op : graph.operators) run(graph, op, items);
  Interpreter interpreter(program_, kMaxInitialiserIterations);
  interpreter.run(function, {});
  for (size_t n = 0; n < program_.states.size(); ++n) program_.states[n].initial = interpreter.states()[n];
}

void Translator::add_function(const EntryPoint& entry, bool favours_speed) {
  const Subgraph& graph = model_.subgraphs[entry.subgraph];
  Function& function = program_.functions.emplace_back();
  function.name = entry.name;
  Builder b(program_, function, fold_op);
  constants_.clear();
  Items inputs(graph.tensors.size());
  const auto refuse_handle = [](const std::string& name) {
    throw UserError(fmt::format("'{}' is a variable's handle, which cannot be an input or an output", name))
        .help("name a tensor that is read from it");
  };
  for (const auto& [port, sizes] : entry.inputs) {
    const Tensor& tensor = graph.tensors[port.tensor];
    require_usable(model_, tensor);
    if (!tensor.dtype) refuse_handle(port.name);
    inputs[port.tensor] = {b.input(port.name, *tensor.dtype, sizes)};
    note_quantization(tensor, port.name, function.input_quantization);
  }
  const auto import = [&](Builder& into) {
    builder_ = &into;
    Items items = inputs;
    for (const Operator* op : entry.operators) run(graph, *op, items);
    Values outputs;
    for (const Port& port : entry.outputs) {
      if (!outputs.emplace_back(item(graph, items, port.tensor).value)) refuse_handle(port.name);
    }
    return outputs;
  };
  const Values outputs = import(b);
  for (size_t n = 0; n < outputs.size(); ++n) {
    const Port& port = entry.outputs[n];
    b.output(port.name, outputs[n]);
    note_quantization(graph.tensors[port.tensor], port.name, function.output_quantization);
  }
  if (favours_speed) add_version_for_equal_sizes(program_, function, import);
}

Value* Translator::constant(const Tensor& tensor) {
  const void* encoding = tensor.sparsity;
  Ints parameters;
  if (const Compression& compression = tensor.compression; compression.method != Compression::Method::None) {
    encoding = compression.table.data();
    parameters = tensor.zero_points;
    parameters.insert(parameters.end(), {tensor.quantized_axis, compression.bits});
  }
  const auto [entry, is_new] =
      arrays_.try_emplace({tensor.data.data(), encoding, tensor.type_name, tensor.shape, parameters});
  if (is_new) {
    entry->second = decode_constant(model_, tensor);
    constant_bytes_ += entry->second.byte_count();
    // The census leaves out what ops unpack.
    require_weights_within(constant_bytes_, max_weight_bytes_);
  }
  if (entry->second.size() == 0) return builder().constant(entry->second);
  Value*& known = constants_[entry->second.data()];
  if (!known) known = builder().constant(entry->second);
  return known;
}

Item Translator::item(const Subgraph& graph, const Items& items, int tensor) {
  const Tensor& declared = graph.tensors[tensor];
  require_usable(model_, declared);
  if (items[tensor].is_set()) return items[tensor];
  if (declared.is_variable) return {builder().read_state(states_.of_tensor(declared))};
  if (declared.dtype && is_constant(declared)) return {constant(declared)};
  throw damaged(model_.path, fmt::format("tensor '{}' is read before it has a value", declared.name));
}

void Translator::run(const Subgraph& graph, const Operator& op, Items& items) {
  OpContext ctx(*this, graph, op, items);
  if (!budget_.spend(op.op == "WHILE")) {
    ctx.refuse("the model's subgraphs are expanded too many times", "nest fewer loops whose variables change shape");
  }
  builder().set_origins({{op.name, op.op}});
  for (const int output : op.outputs) require_usable(model_, graph.tensors[output]);
  for (const int input : op.inputs) {
    if (input != kAbsent) require_usable(model_, graph.tensors[input]);
  }
  if (const auto bound = custom_ops_.find(op.op); bound != custom_ops_.end()) {
    call_custom_op(ctx, bound->second, [&](const std::string& name) { return CustomOptions(ctx).array(name); });
  } else {
    op_table().find(op.op)->import(ctx);
  }
  for (int n = 0; n < ctx.output_count(); ++n) {
    if (!items[op.outputs[n]].is_set()) ctx.fail(fmt::format("it gives no output {}", n));
  }
}

Items Translator::call(OpContext& caller, int subgraph, const Items& inputs) {
  const Subgraph& graph = model_.subgraphs[subgraph];
  if (graph.inputs.size() != inputs.size()) {
    caller.fail(fmt::format("it passes {} tensors to a subgraph that takes {}", inputs.size(), graph.inputs.size()));
  }
  Items items(graph.tensors.size());
  for (size_t n = 0; n < inputs.size(); ++n) {
    const Tensor& declared = graph.tensors[graph.inputs[n]];
    if (inputs[n].value ? declared.dtype != inputs[n].value->dtype() : !declared.is_resource()) {
      caller.fail(fmt::format("its subgraph takes input {} as {}, and gets another type", n, declared.type_name));
    }
    items[graph.inputs[n]] = inputs[n];
  }
  for (const Operator& op : graph.operators) run(graph, op, items);
  builder().set_origins({{caller.op().name, caller.op().op}});
  Items outputs;
  for (const int tensor : graph.outputs) outputs.push_back(item(graph, items, tensor));
  return outputs;
}

}  // namespace ingot::tflite

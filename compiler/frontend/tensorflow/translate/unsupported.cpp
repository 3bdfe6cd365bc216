// Counts live ops and their bytes.
#include "compiler/frontend/tensorflow/translate/unsupported.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <set>
#include <unordered_set>

#include "compiler/frontend/format.h"
#include "compiler/frontend/limits.h"
#include "compiler/frontend/tensorflow/op_table.h"
#include "compiler/frontend/tensorflow/ops/training/traits.h"
#include "compiler/frontend/tensorflow/structure/inner_names.h"
#include "compiler/frontend/tensorflow/structure/op_kinds.h"

namespace ingot::tf {
namespace {

bool is_supported(const FlatNode& node, const CustomOps& custom_ops) {
  return node.role != Role::Op || custom_ops.contains(node.def->op) || op_table().find(node.def->op);
}

constexpr size_t kMostCutsOffered = 3;

std::string with_port(const std::string& name, int port) { return port == 0 ? name : fmt::format("{}:{}", name, port); }

// The flags that feed every output of the node that is used.
std::string flags_to_start_after(const Plan& plan, int id) {
  const FlatNode& node = plan.graph[id];
  const std::string name = full_name(plan.graph, node);
  std::string flags;
  const auto add = [&](const std::string& tensor) { flags += fmt::format(" --input '{}'", tensor); };
  if (!node.function) {
    for (const int port : plan.schedule.used_ports[id]) add(with_port(name, port));
    return flags;
  }
  const std::vector<std::string> outputs = used_outputs(*node.function, node.def->name);
  for (const std::string& output : outputs)
    add(outputs.size() == 1 && output.ends_with(":0") ? name : name + ":" + output);
  return flags;
}

// The flags that output what the model computes for the node.
std::string flags_to_stop_before(const Plan& plan, int id, const CustomOps& custom_ops) {
  std::set<std::string> flags;
  for (const Edge input : plan.graph[id].inputs) {
    const Edge source = plan.sources.of(input);
    const FlatNode& producer = plan.graph[source.node];
    const std::string& op = producer.def->op;
    const bool is_computed =
        producer.role == Role::Op && !producer.inputs.empty() && is_supported(producer, custom_ops);
    if (!is_computed || is_table(op) || op.find("TensorList") != op.npos ||
        enclosing_control_flow(plan.graph, producer))
      continue;
    flags.insert(fmt::format(" --output '{}'", with_port(full_name(plan.graph, producer), source.port)));
  }
  return std::accumulate(flags.begin(), flags.end(), std::string());
}

void offer_cuts(const Plan& plan, int id, const CustomOps& custom_ops, UserError& error) {
  const FlatNode& node = plan.graph[id];
  if (const auto outer = enclosing_control_flow(plan.graph, node)) {
    error.note(
        fmt::format("{} is inside '{}', and a graph cannot be cut inside a loop or a branch", node.def->op, *outer));
    return;
  }
  if (const std::string flags = flags_to_start_after(plan, id); !flags.empty()) {
    error.help(fmt::format("to start after {}, pass{}", node.def->op, flags));
  }
  if (const std::string flags = flags_to_stop_before(plan, id, custom_ops); !flags.empty()) {
    error.help(fmt::format("to stop before {}, pass{}", node.def->op, flags));
  }
}

// For the ops that hold a program of another kind.
void offer_other_exports(const std::vector<OpSummary>& ops, UserError& error) {
  const auto lacks = [&](std::string_view part) {
    return std::ranges::any_of(ops,
                               [&](const OpSummary& op) { return !op.is_supported && op.op.find(part) != op.op.npos; });
  };
  if (lacks("XlaCallModule")) {
    error.note("XlaCallModule holds a StableHLO program, as JAX writes")
        .help("convert the SavedModel with tf.lite.TFLiteConverter.from_saved_model(), and compile the .tflite file")
        .help("or, for a Keras model, save it as .keras, then load and export it with KERAS_BACKEND=tensorflow");
  }
  if (lacks("Dataset")) {
    error.help(
        "in place of tf.data inside a function, export Dataset.map() as tf.map_fn(), and reduce() or a loop over the "
        "dataset as tf.foldl()");
  }
}

}  // namespace

bool is_sure_to_run(const Plan& plan, int id) {
  for (;; id = plan.graph.loops[plan.graph[id].frame].node) {
    if (plan.guards.is_never_alive(id) || !plan.guards.of(id).empty()) return false;
    if (plan.graph[id].frame == kTopFrame) return true;
  }
}

std::vector<OpSummary> count_ops(const std::vector<const FlatGraph*>& graphs, const CustomOps& custom_ops) {
  std::map<std::string_view, OpSummary> by_op;
  std::unordered_set<const Node*> seen;
  for (const FlatGraph* graph : graphs) {
    for (const FlatNode& node : graph->nodes) {
      if (node.role == Role::Input || !seen.insert(node.def).second) continue;
      OpSummary& summary = by_op[node.def->op];
      if (summary.count == 0) summary = {node.def->op, 0, full_name(*graph, node)};
      ++summary.count;
      summary.is_supported &= is_supported(node, custom_ops);
    }
  }
  std::vector<OpSummary> ops;
  for (auto& entry : by_op) ops.push_back(std::move(entry.second));
  return ops;
}

void refuse_unsupported_ops(const std::vector<const Plan*>& plans, const CustomOps& custom_ops) {
  std::vector<const FlatGraph*> graphs;
  for (const Plan* plan : plans) graphs.push_back(&plan->graph);
  const std::vector<OpSummary> ops = count_ops(graphs, custom_ops);
  for (const OpSummary& op : ops) {
    if (op.is_supported || !op_table().has_traits(op.op, kUsesCheckpoint)) continue;
    throw UserError(
        fmt::format("node '{}' ({}) reads or writes a checkpoint, and a library uses no files", op.first_node, op.op))
        .help("leave out the signature, output or effect that saves or restores")
        .help("`ingot run` has --save-checkpoint and --load-checkpoint, and converts a snapshot with --load-snapshot")
        .help("a program calls NAME_save and NAME_restore, or NAME_read_variable and NAME_write_variable");
  }
  try {
    ingot::refuse_unsupported_ops(ops);
  } catch (UserError& error) {
    offer_other_exports(ops, error);
    std::set<std::string_view> explained;
    for (const Plan* plan : plans) {
      for (int id = 0; id < plan->graph.size() && explained.size() < kMostCutsOffered; ++id) {
        const FlatNode& node = plan->graph[id];
        if (!is_supported(node, custom_ops) && explained.insert(node.def->op).second)
          offer_cuts(*plan, id, custom_ops, error);
      }
    }
    throw;
  }
}

void check_ops_are_supported(const std::vector<const Plan*>& plans, const CustomOps& custom_ops) {
  for (const Plan* plan : plans) {
    for (int id = 0; id < plan->graph.size(); ++id) {
      if (!is_supported(plan->graph[id], custom_ops) && is_sure_to_run(*plan, id)) {
        refuse_unsupported_ops(plans, custom_ops);
      }
    }
  }
}

int64_t declared_bytes(const Node& node) {
  TensorAttr tensor;
  if (node.op == "Const") tensor = node.get<TensorAttr>("value");
  if (is_variable(node.op)) {
    tensor = {node.get<DataType>("dtype"), node.get<PartialShape>("shape", std::nullopt).value_or(Ints{0})};
  }
  const auto dtype = to_dtype(tensor.type);
  const bool is_known = std::all_of(tensor.shape.begin(), tensor.shape.end(), [](int64_t size) { return size >= 0; });
  constexpr int64_t kMostElements = int64_t{1} << 42;
  return dtype && is_known ? std::min(element_count(tensor.shape), kMostElements) * byte_size(*dtype) : 0;
}

void check_weight_bytes(const std::vector<const Plan*>& plans, int64_t limit) {
  std::unordered_set<const Node*> seen;
  int64_t total = 0;
  for (const Plan* plan : plans) {
    for (const FlatNode& node : plan->graph.nodes) {
      if (node.role != Role::Op || !seen.insert(node.def).second) continue;
      const int64_t bytes = declared_bytes(*node.def);
      if ((total += bytes) <= limit) continue;
      throw error_at(node,
                     fmt::format("its {} bytes bring the model's weights past the limit of {} GiB", bytes, limit >> 30))
          .help("on a 64-bit target, --weights-file lifts the limit")
          .help("or compile the model in parts, with --input and --output");
    }
  }
}

}  // namespace ingot::tf

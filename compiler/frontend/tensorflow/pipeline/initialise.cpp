// Each initialiser is imported as a function that outputs the variables it assigns, and is then interpreted.
#include "compiler/frontend/tensorflow/pipeline/initialise.h"

#include <fmt/core.h>

#include "compiler/frontend/tensorflow/pipeline/choose_initialisers.h"
#include "compiler/frontend/tensorflow/pipeline/entry_points.h"
#include "compiler/frontend/tensorflow/structure/op_kinds.h"
#include "compiler/frontend/tensorflow/translate/translator.h"
#include "compiler/frontend/tensorflow/translate/unsupported.h"
#include "compiler/interpreter/fold.h"
#include "compiler/interpreter/interpreter.h"

namespace ingot::tf {

using namespace ir;

namespace {

// `restored` are fed after the assets.
void run(const GraphIndex& index, Endpoints endpoints, const std::vector<Array>& restored, Resources& resources) {
  const std::vector<TensorName> assets = asset_feeds(resources.model(), index);
  endpoints.feeds.insert(endpoints.feeds.begin(), assets.begin(), assets.end());
  const Plan plan = make_plan(index, endpoints);
  check_ops_are_supported({&plan}, index.custom_ops());
  check_weight_bytes({&plan}, kMaxWeightBytes);
  Program program;
  Function function;
  Builder b(program, function, fold_op);
  resources.begin_program();
  Translator translator(plan, index.custom_ops(), resources, b, Translator::Purpose::Initialiser);
  Values feeds = asset_values(resources.model(), index, b);
  for (const Array& tensor : restored) feeds.push_back(b.constant(tensor));
  translator.run(feeds);

  std::vector<int> assigned;
  for (const int node : plan.uses.written) {
    const int variable = resources.find_variable(plan.graph[node]);
    if (!translator.is_initialised(variable)) continue;
    assigned.push_back(variable);
    b.output(resources.variable(variable).name, translator.read_variable(variable));
  }
  constexpr int64_t kMaxIterations = 1'000'000;
  Interpreter interpreter(program, kMaxIterations);
  std::vector<Array> values = interpreter.run(function, {});
  for (size_t k = 0; k < assigned.size(); ++k) resources.variable(assigned[k]).value = std::move(values[k]);
  resources.keep_tables(interpreter.states());
}

std::vector<Array> read_tensors(const Node& resource, const Restoration& steps, const Resources& resources) {
  const auto& checkpoint = resources.model().checkpoint;
  std::vector<Array> tensors;
  for (const SavedTensor& tensor : steps.tensors) {
    if (!resources.restorer().describe(tensor)) {
      throw UserError(fmt::format("table '{}' (key '{}') {}", resource.name, tensor.key,
                                  checkpoint ? fmt::format("is not in checkpoint '{}'", checkpoint->path())
                                             : "has no contents, since there is no checkpoint"))
          .help("pass the checkpoint that was saved with this graph");
    }
    tensors.push_back(resources.restorer().read(tensor));
  }
  return tensors;
}

// Runs a small graph of its own, since the model's may have no node that imports into the table.
void restore_table(const UsedResource& table, const std::vector<Array>& keys_and_values, Resources& resources) {
  Graph graph;
  Node made = table.node;
  made.inputs.clear();
  for (Node input : table.inputs) {
    input.name = made.inputs.emplace_back(fmt::format("{}/input{}", made.name, made.inputs.size()));
    input.inputs.clear();
    graph.nodes.push_back(std::move(input));
  }
  const Node keys{made.name + "/keys", "Placeholder"}, values{made.name + "/values", "Placeholder"};
  const Node import{made.name + "/restore", "LookupTableImportV2", {made.name, keys.name, values.name}};
  graph.nodes.insert(graph.nodes.end(), {made, keys, values, import});
  run(GraphIndex(graph, {}), {{{keys.name}, {values.name}}, {}, {import.name}}, keys_and_values, resources);
}

// Other variables are simply read from the checkpoint when they are first used.
void restore_by_steps(const UsedResource& resource, const GraphIndex& index, Resources& resources) {
  const auto steps = resources.restorer().find_steps({&resource.node, resource.function});
  if (!steps) return;
  const std::vector<Array> tensors = read_tensors(resource.node, *steps, resources);
  if (is_table(resource.node.op) && !steps->is_computed && tensors.size() == 2)
    return restore_table(resource, tensors, resources);
  run(index, {steps->sources, {}, {steps->node}}, tensors, resources);
}

}  // namespace

void initialise(const std::vector<const Plan*>& live, const ImportOptions& options, const GraphIndex& index,
                Resources& resources) {
  const Initialisers chosen = choose_initialisers(live, options, index, resources);
  try {
    for (const auto& entry : chosen.resources) restore_by_steps(entry.second, index, resources);
    for (const std::vector<std::string>& targets : chosen.steps) {
      if (!targets.empty()) run(index, {.targets = targets, .skipped = &chosen.skipped}, {}, resources);
    }
  } catch (UserError& error) {
    error.note("this happened while initialising the model's tables and variables");
    throw;
  }
}

}  // namespace ingot::tf

// Each initialiser is imported as a function that outputs the variables it assigns, and is then interpreted.
#include "compiler/frontend/tensorflow/pipeline/initialise.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "compiler/frontend/tensorflow/pipeline/entry_points.h"
#include "compiler/frontend/tensorflow/structure/op_kinds.h"
#include "compiler/frontend/tensorflow/translate/translator.h"
#include "compiler/frontend/tensorflow/translate/unsupported.h"
#include "compiler/interpreter/fold.h"
#include "compiler/interpreter/interpreter.h"
#include "compiler/support/near_names.h"

namespace ingot::tf {

using namespace ir;

namespace {

using Keys = std::set<std::string>;

void add_resource_keys(const FlatGraph& graph, Keys& keys) {
  for (const FlatNode& node : graph.nodes) {
    if (node.role == Role::Op && (is_variable(node.def->op) || is_table(node.def->op))) keys.insert(resource_key(node));
  }
}

void run(const GraphIndex& index, const std::vector<std::string>& targets, Resources& resources) {
  const Plan plan = make_plan(index, {asset_feeds(resources.model(), index), {}, targets});
  check_ops_are_supported({&plan}, index.custom_ops());
  check_weight_bytes({&plan});
  Program program;
  Function function;
  Builder b(program, function, fold_op);
  resources.begin_program();
  Translator translator(plan, index.custom_ops(), resources, b, Translator::Purpose::Initialiser);
  translator.run(asset_values(resources.model(), index, b));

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

void restore_table(const SavedTable& saved, Resources& resources) {
  Graph graph;
  Node table = saved.table;
  table.inputs.clear();
  const auto add_constant = [&](const std::string& suffix, const SavedTensor& tensor) {
    const auto entry = resources.restorer().describe(tensor);
    if (!entry) {
      throw UserError(fmt::format("table '{}' (key '{}') is not in checkpoint '{}'", table.name, tensor.key,
                                  resources.model().checkpoint->path()));
    }
    const TensorAttr value{entry->type, entry->shape, [&] { return resources.restorer().read(tensor); }};
    return graph.nodes.emplace_back(Node{table.name + suffix, "Const", {}, {{"value", {value}}}}).name;
  };
  // A dense table is made from its marker keys.
  for (const Node& marker : saved.markers) {
    table.inputs.push_back(
        graph.nodes
            .emplace_back(
                Node{fmt::format("{}/marker{}", table.name, table.inputs.size()), marker.op, {}, marker.attrs})
            .name);
  }
  const Node import{table.name + "/restore",
                    "LookupTableImportV2",
                    {table.name, add_constant("/keys", saved.keys), add_constant("/values", saved.values)}};
  graph.nodes.insert(graph.nodes.end(), {table, import});
  run(GraphIndex(graph, {}), {import.name}, resources);
}

// The nodes that groups such as init_all_tables stand for.
std::vector<std::string> ungroup(const NodeIndex& nodes, const std::vector<std::string>& groups) {
  std::vector<std::string> members;
  std::set<const Node*> seen;
  for (std::vector<std::string> work(groups.rbegin(), groups.rend()); !work.empty();) {
    const Node* node = nodes.find(TensorName::parse(work.back()).node);
    work.pop_back();
    if (!node || !seen.insert(node).second) continue;
    if (node->op == "NoOp") work.insert(work.end(), node->inputs.rbegin(), node->inputs.rend());
    if (node->op != "NoOp") members.push_back(node->name);
  }
  return members;
}

// The model's own initialisers that touch a needed resource. What they touch is then needed too.
std::vector<std::string> needed_initialisers(const Model& model, const GraphIndex& index, Keys& needed) {
  const std::vector<std::string> members = ungroup(index.main(), model.init_nodes);
  std::vector<Keys> touched(members.size());
  for (size_t k = 0; k < members.size(); ++k) {
    add_resource_keys(flatten(index, {asset_feeds(model, index), {}, {members[k]}}), touched[k]);
  }
  std::vector<std::string> chosen;
  for (size_t before = SIZE_MAX; before != chosen.size();) {
    before = chosen.size();
    for (size_t k = 0; k < members.size(); ++k) {
      if (std::none_of(touched[k].begin(), touched[k].end(), [&](const auto& key) { return needed.contains(key); }))
        continue;
      chosen.push_back(members[k]);
      needed.merge(std::exchange(touched[k], {}));
    }
  }
  return chosen;
}

}  // namespace

void initialise(const std::vector<const Plan*>& live, const ImportOptions& options, const GraphIndex& index,
                Resources& resources) {
  Keys needed;
  for (const Plan* plan : live) add_resource_keys(plan->graph, needed);
  std::vector<std::vector<std::string>> steps = {needed_initialisers(resources.model(), index, needed)};
  const std::vector<std::string> automatic = steps[0];
  for (const std::string& name : options.init_nodes) {
    if (!index.main().find(TensorName::parse(name).node)) {
      UserError error(fmt::format("--init '{}' is not a node of the graph", name));
      if (const auto near = near_names(name, index.main().names()); !near.empty())
        error.note("near it are " + quoted_list(near));
      throw error;
    }
    std::vector<std::string> members = ungroup(index.main(), {name});
    std::erase_if(members, [&](const std::string& member) {
      return std::find(automatic.begin(), automatic.end(), member) != automatic.end();
    });
    steps.push_back(std::move(members));
  }

  try {
    for (const auto& [key, saved] : resources.restorer().tables()) {
      if (needed.contains(key)) restore_table(saved, resources);
    }
    for (const std::vector<std::string>& targets : steps) {
      if (!targets.empty()) run(index, targets, resources);
    }
  } catch (UserError& error) {
    error.note("this happened while initialising the model's tables and variables");
    throw;
  }
}

}  // namespace ingot::tf

#include "compiler/frontend/tensorflow/pipeline/choose_initialisers.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/frontend/tensorflow/pipeline/entry_points.h"
#include "compiler/frontend/tensorflow/structure/op_kinds.h"
#include "compiler/frontend/tensorflow/translate/unsupported.h"
#include "compiler/support/near_names.h"

namespace ingot::tf {
namespace {

using Names = std::vector<std::string>;
using Keys = std::set<std::string>;

bool fills_table(std::string_view op) {
  return op.starts_with("InitializeTable") || op.starts_with("LookupTableImport");
}

// Whether the node is a NoOp with this name in any scope, or with a number after it as in "init_1".
bool is_group(const Node& node, std::string_view name) {
  std::string_view own = std::string_view(node.name).substr(node.name.rfind('/') + 1);
  if (node.op != "NoOp" || !own.starts_with(name)) return false;
  own.remove_prefix(name.size());
  return own.empty() || (own[0] == '_' && own.find_first_not_of("0123456789", 1) == own.npos);
}

// What some nodes do to variables and tables.
struct Footprint {
  Keys used, filled_tables;
  bool is_random = false, needs_feed = false;
};

class InitialiserChooser {
 public:
  InitialiserChooser(const ImportOptions& options, const GraphIndex& index, Resources& resources)
      : options_(options), index_(index), nodes_(index.main()), resources_(resources) {}

  Initialisers run(const std::vector<const Plan*>& live) {
    skip_assignments();
    for (const Plan* plan : live) take(footprint(plan->graph, plan->sources));
    std::vector<Names> named;
    for (const std::string& name : options_.init_nodes) {
      named.push_back(nodes_.ungroup({existing(name)}));
      take(footprint(named.back()));
    }

    Names own = take_needed(nodes_.ungroup(resources_.model().init_nodes), false);
    if (has_unfilled_table()) {
      for (const Names& candidates : {nodes_.ungroup(groups_named("init_all_tables")), table_fillers()}) {
        std::ranges::copy(take_needed(candidates, true), std::back_inserter(own));
      }
    }
    const Keys automatic(own.begin(), own.end());
    chosen_.steps = {own};
    for (Names& step : named) {
      std::erase_if(step, [&](const std::string& node) { return automatic.contains(node); });
      chosen_.steps.push_back(std::move(step));
    }
    for (const Plan* plan : live) refuse_unfilled_tables(*plan);
    std::erase_if(chosen_.resources, [&](const auto& entry) { return !used_.contains(entry.first); });
    return std::move(chosen_);
  }

 private:
  const std::string& existing(const std::string& name) const {
    if (nodes_.find(TensorName::parse(name).node)) return name;
    UserError error(fmt::format("--init '{}' is not a node of the graph", name));
    if (const auto near = near_names(name, nodes_.names()); !near.empty())
      error.note("near it are " + quoted_list(near));
    throw error;
  }

  Names groups_named(std::string_view name) const {
    Names groups;
    for (const Node& node : nodes_.nodes()) {
      if (is_group(node, name)) groups.push_back(node.name);
    }
    return groups;
  }

  // Those that TensorFlow made with their variables. A variable without one may have another in the group "init".
  std::vector<const Node*> variable_initialisers() const {
    std::vector<const Node*> found;
    Keys variables;
    for (const Node& node : nodes_.nodes()) {
      if (!is_own_initialiser(node)) continue;
      found.push_back(&node);
      variables.insert(TensorName::parse(node.inputs[0]).node);
    }
    for (const std::string& name : nodes_.ungroup(groups_named("init"))) {
      const Node& node = *nodes_.find(name);
      if ((node.op != "Assign" && node.op != "AssignVariableOp") || node.inputs.empty()) continue;
      if (variables.insert(TensorName::parse(node.inputs[0]).node).second) found.push_back(&node);
    }
    return found;
  }

  void skip_assignments() {
    const Model& model = resources_.model();
    const Restorer& restorer = resources_.restorer();
    for (const std::string& name : restorer.restoring_nodes()) chosen_.skipped.insert(nodes_.find(name));
    if (!model.checkpoint || (model.init_nodes.empty() && options_.init_nodes.empty())) return;
    for (const Node* assign : variable_initialisers()) {
      const Node* variable = nodes_.find(TensorName::parse(assign->inputs[0]).node);
      if (!variable || !is_variable(variable->op)) continue;
      const SavedVariable saved = restorer.find_variable(resource_key({variable}), variable->name);
      const bool is_saved =
          !saved.savers.empty() || (saved.objection.empty() && model.checkpoint->entries().contains(saved.key));
      // Random weights must not stand in for those that the checkpoint lacks, unless they are asked for one by one.
      const auto is_lost_weight = [&] {
        return saved.objection.empty() && std::ranges::count(options_.init_nodes, assign->name) == 0 &&
               footprint({assign->name}).is_random;
      };
      if (is_saved || is_lost_weight()) chosen_.skipped.insert(assign);
    }
  }

  Footprint footprint(const FlatGraph& graph, const Sources& sources) {
    Footprint found;
    for (const FlatNode& node : graph.nodes) {
      if (node.role != Role::Op) continue;
      const std::string& op = node.def->op;
      if (is_variable(op) || is_table(op)) remember(graph, sources, node, found);
      if (fills_table(op) && !node.inputs.empty()) {
        found.filled_tables.insert(resource_key(graph[sources.of(node.inputs[0]).node]));
      }
      found.is_random |= op.find("Random") != op.npos || op.find("TruncatedNormal") != op.npos;
      found.needs_feed |= is_placeholder(op);
    }
    return found;
  }

  Footprint footprint(const Names& targets) {
    const FlatGraph graph = flatten(index_, {asset_feeds(resources_.model(), index_), {}, targets, &chosen_.skipped});
    return footprint(graph, Sources(graph));
  }

  void remember(const FlatGraph& graph, const Sources& sources, const FlatNode& node, Footprint& found) {
    const std::string key = resource_key(node);
    found.used.insert(key);
    if (chosen_.resources.contains(key)) return;
    UsedResource resource{*node.def, node.function};
    for (const Edge input : node.inputs) resource.inputs.push_back(*graph[sources.of(input).node].def);
    chosen_.resources.emplace(key, std::move(resource));
  }

  void take(const Footprint& footprint) {
    used_.insert(footprint.used.begin(), footprint.used.end());
    filled_.insert(footprint.filled_tables.begin(), footprint.filled_tables.end());
  }

  bool is_unfilled(const std::string& key) const {
    if (!used_.contains(key) || filled_.contains(key)) return false;
    const UsedResource& resource = chosen_.resources.at(key);
    return is_table(resource.node.op) && !resources_.restorer().find_steps({&resource.node, resource.function});
  }

  bool has_unfilled_table() const {
    return std::ranges::any_of(used_, [&](const std::string& key) { return is_unfilled(key); });
  }

  // The nodes that could fill a table that never changes.
  Names table_fillers() const {
    Names fillers;
    for (const Node& node : nodes_.nodes()) {
      const bool is_call = node.op == "StatefulPartitionedCall" || index_.find_function(node.op);
      if ((!fills_table(node.op) && !is_call) || chosen_.skipped.contains(&node)) continue;
      const auto is_fixed_table = [&](const std::string& input) {
        const Node* table = nodes_.find(TensorName::parse(input).node);
        return table && table->op.starts_with("HashTable");
      };
      if (std::ranges::any_of(node.inputs, is_fixed_table)) fillers.push_back(node.name);
    }
    return fillers;
  }

  // The candidates that use a needed resource or, if `is_unasked`, that fill a needed table which nothing else does.
  // What they use is then needed too.
  Names take_needed(const Names& candidates, bool is_unasked) {
    std::vector<Footprint> footprints;
    for (const std::string& candidate : candidates) footprints.push_back(footprint({candidate}));
    const auto is_needed = [&](const Footprint& one) {
      if (!is_unasked) return std::ranges::any_of(one.used, [&](const auto& key) { return used_.contains(key); });
      return !one.needs_feed &&
             std::ranges::any_of(one.filled_tables, [&](const auto& key) { return is_unfilled(key); });
    };
    Names taken;
    for (size_t before = SIZE_MAX; before != taken.size();) {
      before = taken.size();
      for (size_t k = 0; k < candidates.size(); ++k) {
        if (!is_needed(footprints[k])) continue;
        taken.push_back(candidates[k]);
        take(std::exchange(footprints[k], {}));
      }
    }
    return taken;
  }

  // Every call would fail at such a lookup.
  void refuse_unfilled_tables(const Plan& plan) const {
    for (int id = 0; id < plan.graph.size(); ++id) {
      const FlatNode& node = plan.graph[id];
      if (node.role != Role::Op || !node.def->op.starts_with("LookupTableFind") || node.inputs.empty()) continue;
      const FlatNode& table = plan.graph[plan.sources.of(node.inputs[0]).node];
      if (!table.def->op.starts_with("HashTable") || !is_unfilled(resource_key(table)) || !is_sure_to_run(plan, id))
        continue;
      throw error_at(table, "the graph has nothing that fills this table without a placeholder")
          .detail("needed by", node.def->name)
          .help("export the graph with its table initialisers: when freezing, keep init_all_tables among the outputs");
    }
  }

  const ImportOptions& options_;
  const GraphIndex& index_;
  const NodeIndex& nodes_;
  Resources& resources_;
  Initialisers chosen_;
  // By the entry points and the initialisers chosen so far.
  Keys used_, filled_;
};

}  // namespace

Initialisers choose_initialisers(const std::vector<const Plan*>& live, const ImportOptions& options,
                                 const GraphIndex& index, Resources& resources) {
  return InitialiserChooser(options, index, resources).run(live);
}

}  // namespace ingot::tf

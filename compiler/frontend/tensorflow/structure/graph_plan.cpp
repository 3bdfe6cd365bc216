// The steps of structure recovery, in order.
#include "compiler/frontend/tensorflow/structure/graph_plan.h"

#include "compiler/frontend/tensorflow/structure/joins.h"
#include "compiler/frontend/tensorflow/structure/loops.h"

namespace ingot::tf {

Plan make_plan(const GraphIndex& index, const Endpoints& endpoints) {
  Plan plan;
  plan.graph = flatten(index, endpoints);
  recover_loops(plan.graph);
  plan.sources = Sources(plan.graph);
  plan.uses = find_resource_uses(plan.graph, plan.sources);
  plan.guards = recover_branches(plan.graph, plan.sources, plan.uses.written);
  plan.schedule = make_schedule(plan.graph, plan.guards);
  plan.is_before_join = find_nodes_before_joins(plan.graph, plan.sources);
  return plan;
}

}  // namespace ingot::tf

// All that is known of one entry point before any op is imported.
#pragma once

#include "compiler/frontend/tensorflow/structure/flatten.h"
#include "compiler/frontend/tensorflow/structure/resource_uses.h"
#include "compiler/frontend/tensorflow/structure/schedule.h"

namespace ingot::tf {

struct Plan {
  FlatGraph graph;
  Sources sources;
  ResourceUses uses;
  Guards guards;
  Schedule schedule;
  // By node; see joins.h.
  std::vector<bool> is_before_join;
};

Plan make_plan(const GraphIndex& index, const Endpoints& endpoints);

}  // namespace ingot::tf

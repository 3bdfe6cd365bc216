// Decides which nodes run before the first call.
#pragma once

#include "compiler/frontend/tensorflow/resources/resources.h"

namespace ingot::tf {

// A variable or a table.
struct UsedResource {
  Node node;
  const FunctionDef* function = nullptr;
  // A dense table is made from two constants, its empty and deleted keys.
  std::vector<Node> inputs;
};

struct Initialisers {
  // Each step's nodes run together, and the steps in order.
  std::vector<std::vector<std::string>> steps;
  // The assignments that must not run: the saver's, and those that would replace a variable's saved value.
  std::set<const Node*> skipped;
  // The variables and tables that the entry points or the steps use, by resource_key().
  std::map<std::string, UsedResource> resources;
};

// The model's own initialisers as far as the `live` plans need them, those of live tables that nothing else fills,
// and then each --init. Throws UserError.
Initialisers choose_initialisers(const std::vector<const Plan*>& live, const ImportOptions& options,
                                 const GraphIndex& index, Resources& resources);

}  // namespace ingot::tf

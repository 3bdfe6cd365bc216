// The feed and fetch file of tfcompile, for --config.
#pragma once

#include <string>
#include <vector>

#include "compiler/frontend/tensorflow/graph.h"

namespace ingot::tf {

struct TfcompileConfig {
  struct Port {
    // "node", or "node:1" past the first output.
    std::string tensor;
    // The name for the generated API, or empty.
    std::string name;
    PartialShape shape;
  };
  std::vector<Port> feeds, fetches;
};

// Throws UserError.
TfcompileConfig read_tfcompile_config(const std::string& path);

}  // namespace ingot::tf

// --config: tfcompile's feeds and fetches, as Ingot's inputs, outputs and aliases.
#pragma once

#include "compiler/driver/commands.h"

namespace ingot {

// Adds to `options.import`, where a flag for the same tensor wins, and returns the aliases. Throws UserError.
std::vector<std::pair<std::string, std::string>> apply_config(ModelOptions& options);

}  // namespace ingot

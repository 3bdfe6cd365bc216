// A Keras file describes layers, not ops, so only Keras can turn it into a graph. The wheel's `ingot` command names its
// Python in INGOT_PYTHON, and the package `ingot` there has Keras export the model.
#pragma once

#include "compiler/frontend/format.h"

namespace ingot {

// False if there is no such Python, or the file that starts with these bytes is not Keras's.
bool can_export_with_keras(std::string_view start);

// Throws UserError.
std::unique_ptr<LoadedModel> open_with_keras(const LoadOptions& options);

}  // namespace ingot

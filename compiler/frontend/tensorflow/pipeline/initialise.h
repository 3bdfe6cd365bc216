// Runs in the compiler what TensorFlow runs before the first call. The results are the resources' first contents.
#pragma once

#include "compiler/frontend/tensorflow/resources/resources.h"

namespace ingot::tf {

// In order: the restoring of saved tables, the model's own initialisers, and those named by --init.
// Of the first two, only the parts that concern the `live` plans run.
void initialise(const std::vector<const Plan*>& live, const ImportOptions& options, const GraphIndex& index,
                Resources& resources);

}  // namespace ingot::tf

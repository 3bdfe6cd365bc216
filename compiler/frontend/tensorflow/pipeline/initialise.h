// Runs in the compiler what TensorFlow runs before the first call. The results are the resources' first contents.
#pragma once

#include "compiler/frontend/tensorflow/resources/resources.h"

namespace ingot::tf {

// Restores what the `live` plans need from the checkpoint, and then runs what choose_initialisers() chose.
void initialise(const std::vector<const Plan*>& live, const ImportOptions& options, const GraphIndex& index,
                Resources& resources);

}  // namespace ingot::tf

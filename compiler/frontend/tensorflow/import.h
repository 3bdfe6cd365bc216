// From a TensorFlow model to the tensor IR.
#pragma once

#include "compiler/frontend/import.h"
#include "compiler/frontend/inspect.h"
#include "compiler/frontend/tensorflow/model.h"

namespace ingot::tf {

// `files` has only those that the graph names, such as vocabularies. Throws UserError.
Imported import_model(const Model& model, const ImportOptions& options);

// Fills in what concerns the graph. A model that does not compile is no error here: see Inspection::problem.
Inspection inspect_model(const Model& model, const ImportOptions& options);

}  // namespace ingot::tf

// From an ONNX model to the tensor IR.
#pragma once

#include "compiler/frontend/import.h"
#include "compiler/frontend/onnx/model.h"

namespace ingot::onnx {

// Throws UserError.
Imported import_model(const Model& model, const ImportOptions& options);

}  // namespace ingot::onnx

// The part of a model to compile: its inputs, its outputs, and the nodes between them.
#pragma once

#include "compiler/frontend/import.h"
#include "compiler/frontend/onnx/live_nodes.h"

namespace ingot::onnx {

struct EntryPoint {
  // The model's own, as the file declares them, then the values that --input cuts at, with no type yet.
  // Sizes from --input have replaced those of the file.
  std::vector<Declaration> inputs;
  std::vector<std::string> outputs;
  NodeList nodes;
};

// Throws UserError.
EntryPoint choose_entry_point(const Model& model, const ImportOptions& options);

}  // namespace ingot::onnx

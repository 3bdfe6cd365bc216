// Resolves --signature, --input and --output, and finds the ops that are then needed.
#pragma once

#include "compiler/frontend/import.h"
#include "compiler/frontend/tflite/model.h"

namespace ingot::tflite {

struct EntryInput {
  Port port;
  std::vector<ir::InputSize> sizes;
};

// One function of the library.
struct EntryPoint {
  // The signature's key, or "main".
  std::string name;
  bool is_signature = false;
  int subgraph = 0;
  std::vector<EntryInput> inputs;
  std::vector<Port> outputs;
  // In the order in which they run.
  std::vector<const Operator*> operators;
};

// Throws UserError.
std::vector<EntryPoint> choose_entry_points(const Model& model, const ImportOptions& options,
                                            std::vector<std::string>& remarks);

struct LiveOperator {
  const Subgraph* graph;
  const Operator* op;
};

// The entry points' ops, and those of all the subgraphs that they run.
std::vector<LiveOperator> live_operators(const Model& model, const std::vector<EntryPoint>& entries);

}  // namespace ingot::tflite

// What `ingot inspect` reports about a model, beyond what Model itself holds (format, producer, signatures).
#pragma once

#include <string>
#include <vector>

#include "compiler/frontend/import.h"

namespace ingot::tf {

struct TensorSummary {
  // As --input or --output takes it.
  std::string name;
  // As TensorFlow spells it, "float32". Empty if unknown.
  std::string type;
  PartialShape shape;
};

struct LoopSummary {
  // The frame's name, or the While node's.
  std::string name;
  // "dataflow" or "functional".
  std::string form;
  int variable_count = 0;
};

struct VariableSummary {
  std::string name;
  std::string type;
  PartialShape shape;
  int64_t bytes = 0;
};

struct OpSummary {
  std::string op;
  int64_t count = 0;
  std::string first_node;
  bool is_supported = true;
};

// All but `node_count` is about the live graph: what the outputs need.
struct Inspection {
  int64_t node_count = 0;
  int64_t live_node_count = 0;
  // The signatures that were examined, if any.
  std::vector<std::string> signatures;
  std::vector<TensorSummary> inputs, outputs;
  std::vector<LoopSummary> loops;
  std::vector<VariableSummary> variables;
  int64_t constant_bytes = 0;
  // Sorted by op.
  std::vector<OpSummary> ops;
  // Why the model does not compile with these options, as `compile` would say it. Empty if it imports.
  std::string problem;
  // Arguments that a `compile` command needs beyond the options given, unquoted: {"--input", "x=?,3"}.
  std::vector<std::string> suggested_arguments;
};

// A model that does not compile is no error here: see Inspection::problem.
Inspection inspect_model(const Model& model, const ImportOptions& options);

}  // namespace ingot::tf

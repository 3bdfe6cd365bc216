// What `ingot inspect` reports about a model.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "compiler/ir/program.h"

namespace ingot {

struct TensorSummary {
  // As --input or --output takes it.
  std::string name;
  // As NumPy spells it, "float32". Empty if unknown.
  std::string type;
  // Empty for an unknown rank; -1 is an unknown size.
  std::optional<Ints> shape;
};

// "float32", where to_string() gives "f32".
std::string long_type_name(DType dtype);
TensorSummary summarise_value(std::string name, const ir::Value& value);

struct SignatureSummary {
  std::vector<TensorSummary> inputs, outputs;
};

struct CheckpointSummary {
  std::string path;
  int64_t tensor_count = 0;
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
  std::optional<Ints> shape;
  int64_t bytes = 0;
};

struct OpSummary {
  std::string op;
  int64_t count = 0;
  std::string first_node;
  bool is_supported = true;
};

// A train op, and how to compile it.
struct TrainingSummary {
  std::string effect;
  std::vector<std::string> outputs;
  // As in Inspection.
  std::string problem;
  std::vector<std::string> suggested_arguments;
};

// A format leaves empty what it does not have.
struct Inspection {
  // For people: "SavedModel (binary)".
  std::string format;
  // The version of the graph, schema or op set.
  int64_t version = 0;
  // For people, that version and the program that wrote the file: "graph version 27, TensorFlow 1.14.0".
  std::string producer;
  std::string tensorflow_version;
  std::optional<CheckpointSummary> checkpoint;
  std::vector<std::string> tags;
  std::vector<std::vector<std::string>> all_tag_sets;
  std::map<std::string, SignatureSummary> all_signatures;
  int64_t node_count = 0;

  // The rest is about the live graph: what the outputs need.
  int64_t live_node_count = 0;
  // The signatures that were examined, if any.
  std::vector<std::string> signatures;
  std::vector<TensorSummary> inputs, outputs;
  // The graph's other ends, which the outputs and effects do not need.
  std::vector<std::string> left_out;
  std::vector<TrainingSummary> training;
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

}  // namespace ingot

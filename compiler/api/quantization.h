// --quantize: chooses the layers and the ranges, and measures what that does to the outputs.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/passes/tune/float_layers.h"
#include "compiler/support/function_ref.h"

namespace ingot {

struct QuantizeOptions {
  passes::Quantize kind = passes::Quantize::None;
  // .npz files, one for each call.
  std::vector<std::string> feeds;
  // Nodes whose layers stay float.
  std::vector<std::string> kept_nodes;
  // The most error that an output may have.
  std::optional<double> tolerance;
  // Whether the float32 inputs and outputs become int8.
  bool has_int8_ports = false;
};

// What the rest of the compile does that changes the results.
struct QuantizeContext {
  // How the other large matrices are stored.
  DType other_weights = DType::F32;
  // See passes::QuantizePlan.
  bool uses_fixed_point = false;
};

enum class Precision : uint8_t { Int4Weights, Int8Weights, Int8, Int8ByRow, Int16, Float };
std::string to_string(Precision precision);

// An output's error is the norm of its difference from the float model's over the norm of that, across all feeds. If it
// is not float, it is the share of its elements that differ.
struct QuantizationSummary {
  struct Layer {
    std::string node;
    Precision precision = Precision::Float;
    // The largest error of an output when this layer alone has the usual precision. Empty without feeds.
    std::optional<double> error;
  };
  // What was asked for.
  Precision usual = Precision::Int8;
  // Those that do the most harm first.
  std::vector<Layer> layers;
  std::vector<std::pair<std::string, double>> output_errors;
  // How many tensors have ranges from training.
  size_t trained_ranges = 0;

  std::vector<std::string> nodes_in(Precision precision) const;
};

// Throws UserError for options that no model could be quantised with.
void check_options(const QuantizeOptions& options);

// With feeds, this builds and runs copies of the program for this machine, whatever the target. `started` is told of
// each step, for people. Throws UserError.
QuantizationSummary quantize_program(ir::Program& program, const QuantizeOptions& options,
                                     const QuantizeContext& context, FunctionRef<void(std::string_view)> started);

// A few lines for the user.
std::vector<std::string> describe(const QuantizationSummary& summary);

}  // namespace ingot

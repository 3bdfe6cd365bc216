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
};

// An output's error is the norm of its difference from the float model's over the norm of that, across all feeds. If it
// is not float, it is the share of its elements that differ.
struct QuantizationSummary {
  struct Layer {
    std::string node;
    bool is_quantized = true;
    // The largest error of an output when this layer alone is quantised. Empty without feeds.
    std::optional<double> error;
  };
  // Those that do the most harm first.
  std::vector<Layer> layers;
  std::vector<std::pair<std::string, double>> output_errors;
};

// Throws UserError for options that no model could be quantised with.
void check_options(const QuantizeOptions& options);

// With feeds, this builds and runs copies of the program for this machine, whatever the target. `started` is told of
// each step, for people. Throws UserError.
QuantizationSummary quantize_program(ir::Program& program, const QuantizeOptions& options,
                                     FunctionRef<void(std::string_view)> started);

// A few lines for the user.
std::vector<std::string> describe(const QuantizationSummary& summary);

}  // namespace ingot

// --quantize: chooses the layers and the ranges, and measures what that does to the outputs.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/api/quantization_summary.h"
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

// Throws UserError for options that no model could be quantised with.
void check_options(const QuantizeOptions& options);

// With feeds, this builds and runs copies of the program for this machine, whatever the target. `started` is told of
// each step, for people. Throws UserError.
QuantizationSummary quantize_program(ir::Program& program, const QuantizeOptions& options,
                                     const QuantizeContext& context, FunctionRef<void(std::string_view)> started);

}  // namespace ingot

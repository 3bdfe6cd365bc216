// Turns float layers into int8 products, in the form that the importers write for a quantised model.
//
// Weights get a symmetric scale for each channel. What follows a product stays float, unless it is only a bias and a
// clamp. A program's inputs and outputs stay as they are.
#pragma once

#include <unordered_map>

#include "compiler/passes/tune/float_layers.h"

namespace ingot::passes {

// The name of the input that a plan with `has_switches` adds.
constexpr const char* kSwitchesInput = "quantised layers";

struct QuantizePlan {
  Quantize kind = Quantize::Dynamic;
  // Some of float_layers().
  std::vector<const ir::Op*> layers;
  // For static quantisation. A layer whose activation has none is quantised dynamically.
  std::unordered_map<const ir::Value*, ir::Quantization> activations;

  // Each function gets one more input, of bool[layers], which says for each layer whether it runs in integers. One
  // build then shows what each layer does to the results.
  bool has_switches = false;
};

// The int8 scale and zero point that cover a range, and 0. Empty if the range is not finite, or is only 0.
std::optional<ir::Quantization> quantization_for(double least, double greatest);

// The plan's pointers are into `program`.
ir::Program quantize(const ir::Program& program, const QuantizePlan& plan);

}  // namespace ingot::passes

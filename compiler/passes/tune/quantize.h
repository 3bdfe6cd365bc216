// Turns float layers into integer products, in the form that the importers write for a quantised model, or narrows only
// their weights.
//
// Weights get a symmetric scale for each channel. What follows a product stays float, unless it is only a bias and a
// clamp.
#pragma once

#include <unordered_map>

#include "compiler/passes/tune/float_layers.h"

namespace ingot::passes {

// The name of the input that a plan with `has_switches` adds.
constexpr const char* kSwitchesInput = "quantised layers";

// What becomes of the inputs and outputs that are float32.
enum class Ports : uint8_t {
  Float,
  Int8,
  // They stay float, but take only the values that Int8 would give them.
  Rounded,
};

struct QuantizePlan {
  Quantize kind = Quantize::Dynamic;
  // Some of float_layers().
  std::vector<const ir::Op*> layers;
  // Those of them that get twice the bits: int16 activations or, in place of int4, int8 weights.
  std::unordered_set<const ir::Op*> wide_layers;
  // For static quantisation. A layer whose activation has none is quantised dynamically. Ports that are not Float
  // must all have one.
  std::unordered_map<const ir::Value*, ir::Quantization> activations;
  Ports ports = Ports::Float;
  // Whether a sum is scaled to int8 with integers alone. A CPU with vectors of floats is faster with those.
  bool uses_fixed_point = false;

  // Each function gets one more input, of bool[layers], which says for each layer whether it runs in integers. One
  // build then shows what each layer does to the results.
  bool has_switches = false;
};

// The int8 scale and zero point that cover a range, and 0. Empty if the range is not finite, or is only 0.
std::optional<ir::Quantization> quantization_for(double least, double greatest);

// How the plan would quantise a layer: as its own kind, dynamically for lack of a range, or not at all.
Quantize quantization_of_layer(const ir::Op& layer, const QuantizePlan& plan);

// The plan's pointers are into `program`.
ir::Program quantize(const ir::Program& program, const QuantizePlan& plan);

}  // namespace ingot::passes

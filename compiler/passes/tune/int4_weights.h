// Float weights in four bits each. They are widened as a product reads them, and its arithmetic stays float32.
//
// A group is 32 weights that follow each other in one sum. It has sixteen evenly spaced levels of its own, fitted by
// least squares, whose step and start are two bfloat16 in one word. That comes to five bits a weight.
#pragma once

#include <optional>

#include "compiler/ir/builder.h"
#include "compiler/passes/tune/float_layers.h"

namespace ingot::passes {

struct Int4Weights {
  // Both are i32, in the weights' shape but for the grouped axis. In `fields` that becomes two: the group, and its
  // words of eight weights. In `levels` it counts groups.
  Array fields, levels;
};

// The axis of the weights along which a sum reads whole groups. Empty if there is none.
std::optional<int> grouped_axis(const ir::Expr& sum, const FloatProduct& product);

// `weights` are finite f32.
Int4Weights to_int4_weights(const Array& weights, int axis);

// The same sum, over those two arrays in place of the product's weights.
ir::Expr int4_product(const ir::Expr& sum, const FloatProduct& product, ir::Value* fields, ir::Value* levels);

}  // namespace ingot::passes

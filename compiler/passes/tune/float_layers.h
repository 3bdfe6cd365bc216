// Finds the float products with constant weights, which are what quantisation turns into integers.
#pragma once

#include <optional>
#include <unordered_set>

#include "compiler/ir/program.h"

namespace ingot::passes {

enum class Quantize : uint8_t {
  None,
  // Activations get a scale for each row, as the call goes.
  Dynamic,
  // Activations get one scale for each tensor, from calibration.
  Static,
};

// sum(activation * weights), where the activation may be padded with zeros.
struct FloatProduct {
  // Two loads. The weights are a constant of f32, f16 or bf16.
  ir::Expr activation, weights;
  // Null without padding.
  ir::Expr is_inside;
  // The axis of the weights that the result's channel picks.
  int channel_axis = 0;
  // Each channel reads activations of its own.
  bool is_depthwise = false;
};

// Empty unless that kind of quantisation suits the expression, and is worth it.
std::optional<FloatProduct> match_float_product(const ir::Expr& sum, Quantize kind);
std::vector<FloatProduct> float_products(const ir::Op& op, Quantize kind);

// The tensor that a reshape is a view of, or else the tensor itself.
const ir::Value* reshaped_from(const ir::Value* tensor);

// A layer is a kernel with such products. These come in program order.
std::vector<const ir::Op*> float_layers(const ir::Program& program, Quantize kind);
// What static quantisation needs ranges for: the layers' activations, and layers' results that are only pooled.
std::vector<const ir::Value*> tensors_to_calibrate(const ir::Program& program);
// Those of them that can be stored as int8 alone, if `layers` are quantised. Nothing then needs them as floats, or
// they come from one of those layers and no other product reads them.
std::unordered_set<const ir::Value*> tensors_to_narrow(const ir::Program& program,
                                                       const std::unordered_set<const ir::Op*>& layers);

}  // namespace ingot::passes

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
  // Activations stay float, and weights take four bits.
  Int4Weights,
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

  ir::Expr padded_activation() const {
    return is_inside ? when(is_inside, activation, ir::zero(DType::F32)) : activation;
  }
};

// Empty unless that kind of quantisation suits the expression, and is worth it.
std::optional<FloatProduct> match_float_product(const ir::Expr& sum, Quantize kind);
std::vector<FloatProduct> float_products(const ir::Op& op, Quantize kind);

// What a pool takes in at each step: a load, perhaps under a guard for padding. Null for any other reduction.
ir::Expr pooled_read(const ir::Expr& reduction);

// The tensor that a reshape is a view of, or else the tensor itself.
const ir::Value* reshaped_from(const ir::Value* tensor);

// A layer is a kernel with such products. These come in program order.
std::vector<const ir::Op*> float_layers(const ir::Program& program, Quantize kind);
// What static quantisation needs ranges for: the layers' activations, layers' results that are only pooled, and the
// state of recurrent loops.
std::vector<const ir::Value*> tensors_to_calibrate(const ir::Program& program);
// Those of them that can be stored as int8 alone, if `layers` are quantised. Nothing then needs them as floats, or
// they come from one of those layers and no other product reads them.
std::unordered_set<const ir::Value*> tensors_to_narrow(const ir::Program& program,
                                                       const std::unordered_set<const ir::Op*>& layers);

// A variable of a recurrent loop: one that a layer multiplies, or a cell that such a one is made from.
struct LoopState {
  const ir::Value* argument = nullptr;
  // What the body yields for it.
  const ir::Value* next = nullptr;
  // More than products read it. Steps may then add to it amounts that eight bits would lose.
  bool accumulates = false;
};

// Those that can be carried as integers, if `layers` are quantised.
std::vector<LoopState> states_to_narrow(const ir::Program& program, const std::unordered_set<const ir::Op*>& layers);

inline bool is_float_port(const ir::Value* port) { return port->dtype() == DType::F32; }
// The float32 inputs and outputs, or what they are reshapes of.
std::vector<const ir::Value*> float_ports(const ir::Program& program);

}  // namespace ingot::passes

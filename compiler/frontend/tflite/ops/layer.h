// The arithmetic of a layer that multiplies an input by weights, adds a bias and applies an activation.
#pragma once

#include "compiler/frontend/tflite/ops/common.h"
#include "compiler/tensor/factor.h"

namespace ingot::tflite {

// A layer is float, or integer, or has a float input and 8-bit weights ("dynamic range"). Ingot leaves those weights
// narrow, and widens them as it multiplies.
class Layer {
 public:
  // Which of the op's inputs they are. The bias may be absent.
  struct Operands {
    int input, weights, bias;
    // The axis of the weights that has one position for each output channel.
    int channel_axis;
  };

  Layer(OpContext& ctx, Operands operands);

  const Factor& input() const { return input_; }
  const Factor& weights() const { return weights_; }
  bool is_integer() const { return ingot::is_integer(input_.sum_type); }

  // The weights' scale and the bias, applied to the sums of a float layer. The channels are last.
  ir::Value* real_results(ir::Value* sums) const;
  // The same for an integer layer, as i32 that count in steps of `scale`.
  ir::Value* integer_results(ir::Value* sums, float scale, FunctionRef<ir::Expr(const ir::Expr&)> store) const;
  // Either of them, with the activation, as the op's output.
  ir::Value* results(ir::Value* sums, Activation activation) const;

  // A uint8 dense layer rounds the exact product. It has one scale.
  bool rounds_once = false;

 private:
  void choose_integer_sums();
  bool may_overflow_32_bits() const;

  OpContext& ctx_;
  Operands operands_;
  bool rescales_in_64_bits_ = false;
  Factor input_, weights_;
  ir::Value* bias_;
  std::vector<float> weight_scales_;
};

}  // namespace ingot::tflite

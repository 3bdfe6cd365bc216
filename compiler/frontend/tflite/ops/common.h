// What the importers of several families share: fused activations, quantised tensors, and windows.
#pragma once

#include "compiler/frontend/tflite/op_context.h"
#include "compiler/frontend/tflite/op_table.h"
#include "compiler/tensor/elementwise.h"
#include "compiler/tensor/quantized.h"
#include "compiler/tensor/shapes.h"
#include "compiler/tensor/window.h"

namespace ingot::tflite {

using namespace tensor;
using schema::Activation;

constexpr TypeSet kF32 = type_set(DType::F32);
constexpr TypeSet kBytes = type_set(DType::I8) | type_set(DType::U8);
constexpr TypeSet kQuantized = kBytes | type_set(DType::I16);

// A fused activation, on real numbers or plain integers.
ir::Expr apply_activation(const OpContext& ctx, Activation activation, const ir::Expr& x);

// How integers are stored in a quantised tensor.
struct QuantizedResult {
  // For the op's first output. The fused activation narrows the limits.
  explicit QuantizedResult(const OpContext& ctx, Activation activation = Activation::None);

  // Adds the zero point to an i32 that counts in the result's scale, and clamps.
  ir::Expr store(const ir::Expr& steps) const { return limit(steps + zero_point); }
  // Only clamps. The number is an i32 or of the result's type.
  ir::Expr limit(const ir::Expr& x) const;
  // Rounds an f32 that counts in the result's scale, with halves away from zero, and stores it.
  ir::Expr store_rounded(const ir::Expr& steps) const;

  DType dtype;
  float scale;
  int32_t zero_point;
  int64_t low, high;
};

ir::Expr dequantize(const ir::Expr& x, ir::Quantization quantization);
// An input in f32: as it is, or widened from half precision, or dequantised by tensor or by channel.
ir::Value* real_input(OpContext& ctx, int index);
// Brings a tensor that is quantised as an input is to the output's scale and zero point, if they differ.
ir::Value* requantize(OpContext& ctx, ir::Value* tensor, int like_input);
// Refuses an input with a scale, for an op that would have to rescale it.
void refuse_quantized(const OpContext& ctx, int index = 0);

// Sets the output to a real function of the input. For quantised tensors that is a table.
void map_real_function(OpContext& ctx, FunctionRef<ir::Expr(const ir::Expr&)> function);
// Sets the output to a formula of the quantised input, which it gets as an i32 without its zero point.
void map_centred(OpContext& ctx, FunctionRef<ir::Expr(const ir::Expr&)> formula);

// The window of a convolution or a pool. Fails unless every number is positive.
Window slide(OpContext& ctx, const ir::Shape& image, schema::Padding padding, const ir::Exprs& taps,
             const Ints& strides, const Ints& dilations);

}  // namespace ingot::tflite

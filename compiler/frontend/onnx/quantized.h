// Quantised tensors. DequantizeLinear gives a float formula and remembers its integers (Item::levels). A product then
// takes the integers instead, and what nothing reads of the floats is never computed.
#pragma once

#include "compiler/frontend/onnx/op_table.h"
#include "compiler/tensor/factor.h"

namespace ingot::onnx {

// Checks the scale and the zero point, which may be null. A single one becomes a scalar.
Levels make_levels(OpContext& ctx, ir::Value* integers, ir::Value* scale, ir::Value* zero_point, int64_t axis);
Item dequantize(OpContext& ctx, const Levels& levels);
// The integers of `levels` only give a shape. The result has the zero point's type.
ir::Value* quantize(OpContext& ctx, const Item& x, const Levels& levels, bool has_four_bits = false);
// One element, given its own scale and zero point.
ir::Expr quantize_element(const ir::Expr& x, const ir::Expr& scale, const ir::Expr& zero_point, bool has_four_bits);
ir::Expr dequantize_element(const ir::Expr& integer, const ir::Expr& scale, const ir::Expr& zero_point);
// To u8, over a range that holds the tensor and 0.
Levels quantize_dynamically(OpContext& ctx, ir::Value* x);

// Runs an op that only picks and moves elements on the integers of input 0, if it has any.
void import_on_levels(OpContext& ctx, const ImportOp& import);

// The two operands of a product, and what its sums must be multiplied by.
struct Factors {
  Factor first, second;
  // Null for 1, a scalar, or a vector along the last axis of the sums.
  ir::Value* scale = nullptr;

  ir::Value* rescale(ir::Builder& b, ir::Value* sums) const;
};

// Inputs 0 and 1, as integers as far as they can be. `output_axis` is the axis of input 1 that ends up last in the
// sums.
Factors choose_factors(OpContext& ctx, int output_axis);
// `first` has one scale, and `second` one or one for each output.
Factors integer_factors(OpContext& ctx, const Levels& first, const Levels& second);
// An 8-bit input, and its zero point: left out, a scalar, or along `axis`.
Factor integer_factor(OpContext& ctx, int index, int zero_point_index, int axis);

}  // namespace ingot::onnx

// TFLite's functions of 16-bit integers, which interpolate in tables. All take and give i32.
#pragma once

#include "compiler/ir/builder.h"

namespace ingot::tflite {

// `x` counts in steps of 1 / (3 * 4096). The results count in steps of 2^-15.
ir::Expr logistic16(ir::Builder& b, const ir::Expr& x);
ir::Expr tanh16(ir::Builder& b, const ir::Expr& x);

// Samples a function of a quantised int16 at 513 points.
ir::Value* sample_function(ir::Builder& b, ir::Quantization input, ir::Quantization output,
                           FunctionRef<float(float)> function);
// The value of such a function at `x`, which is in the range of int16.
ir::Expr interpolate(ir::Value* samples, const ir::Expr& x);

}  // namespace ingot::tflite

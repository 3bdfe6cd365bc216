// Finding elements among constant keys: categories, labels and vocabularies.
#pragma once

#include "compiler/frontend/onnx/op_context.h"

namespace ingot::onnx {

// i64, shaped as `x`: the position of each element among the keys, or -1. Of equal keys the last counts.
// Both are strings, both floats or both integers. NaN finds NaN.
ir::Value* find_keys(OpContext& ctx, const Array& keys, ir::Value* x);

}  // namespace ingot::onnx

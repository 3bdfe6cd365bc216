// The values of constant tensors, however they are stored: plain, several to a byte, sparse, compressed, or as strings.
#pragma once

#include "compiler/frontend/tflite/model.h"

namespace ingot::tflite {

// A tensor with no elements is a constant too, unless something else gives it a value.
bool is_constant(const Tensor& tensor);
// The tensor must have a type. Throws UserError.
Array decode_constant(const Model& model, const Tensor& tensor);

}  // namespace ingot::tflite

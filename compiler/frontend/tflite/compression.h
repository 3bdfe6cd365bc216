// Constants that are compressed for TFLite Micro. They are expanded while compiling.
#pragma once

#include "compiler/frontend/tflite/model.h"

namespace ingot::tflite {

// The tensor must have a compression, and a type of numbers. Throws UserError.
Array decompress(const Model& model, const Tensor& tensor);

}  // namespace ingot::tflite

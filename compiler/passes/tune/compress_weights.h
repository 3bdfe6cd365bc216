// Stores large float32 matrices as float16, or as int8 with a scale for each channel. They widen as they are loaded,
// and all arithmetic stays float32.
#pragma once

#include "compiler/ir/program.h"

namespace ingot::passes {

// `storage` is F16 or I8. The products of the kernels that `float_nodes` name stay as they are.
void compress_weights(ir::Program& program, DType storage, const std::vector<std::string>& float_nodes = {});

}  // namespace ingot::passes

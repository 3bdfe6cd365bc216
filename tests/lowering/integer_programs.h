// Quantised layers and narrow integer formulas at awkward sizes, written as importers write them.
#pragma once

#include <random>

#include "compiler/ir/program.h"

namespace ingot::test {

// One function, with many outputs. Its one input is i8[kIntegerInputSize].
ir::Program integer_kernels();
constexpr int64_t kIntegerInputSize = 4608;

// A dense layer, whose input is i8[?, 37].
ir::Program integer_layer_with_free_rows();

// With the extremes of the type far more often than chance has them.
Array random_integers(DType dtype, const Ints& shape, std::mt19937& random);

}  // namespace ingot::test

// In a function with jit_compile=True, TensorFlow runs XLA's code in place of its own kernels. That draws other
// stateless random numbers, and gives a value where the kernels fail: it clamps or drops bad indices and asserts
// nothing.
#pragma once

#include "compiler/frontend/tensorflow/op_table.h"

namespace ingot::tf {

// The importers of the ops that differ there, from ops/xla_variants.cpp.
const OpTable& xla_variants();

// Part of it, from ops/xla_random_variants.cpp.
void add_xla_random_variants(OpTable& table);

}  // namespace ingot::tf

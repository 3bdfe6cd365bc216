// What nearly every TensorFlow importer needs: the op table, and the commonest formulas of compiler/tensor.
#pragma once

#include "compiler/frontend/tensorflow/op_table.h"
#include "compiler/tensor/broadcast.h"
#include "compiler/tensor/elementwise.h"
#include "compiler/tensor/gather.h"
#include "compiler/tensor/product.h"
#include "compiler/tensor/rearrange.h"
#include "compiler/tensor/reduction.h"
#include "compiler/tensor/shapes.h"
#include "compiler/tensor/slices.h"

namespace ingot::tf {

// An attribute that gives the number of outputs, checked to be sane.
int output_count(OpContext& ctx, std::string_view attr, int64_t least);

}  // namespace ingot::tf

// Reading and writing at positions that are data.
#pragma once

#include "compiler/tensor/checker.h"
#include "compiler/tensor/merges.h"

namespace ingot::tensor {

// Replaces the axis by those of the indices. Their first `batch_rank` axes are those of `params`.
ir::Value* gather(Checker& checker, ir::Value* params, ir::Value* indices, int axis, int batch_rank = 0);

// What an index that is out of range does. A skipped one reads zeros, and writes nothing. With these two, as in
// TensorFlow, any index into a tensor without elements fails. With FailIfOutside, one that selects an empty slice
// passes.
enum class BadIndices { Fail, Skip, FailIfOutside };
// In these two, the last axis of the indices holds a position in the first axes of the tensor.
ir::Value* gather_nd(Checker& checker, ir::Value* params, ir::Value* positions, BadIndices bad = BadIndices::Fail);
ir::Value* scatter_nd(Checker& checker, ir::Value* base, ir::Value* positions, ir::Value* updates, Merge merge,
                      BadIndices bad = BadIndices::Fail);

// One row of shape `row_shape` for each true flag, in order. `element` gets the flag's position, then that in the row.
ir::Value* compact(ir::Builder& b, ir::Value* flags, DType dtype, const ir::Shape& row_shape,
                   FunctionRef<ir::Expr(const ir::Exprs&)> element);
// i64[count, rank]: the positions of the elements that are not zero.
ir::Value* nonzero_positions(Checker& checker, ir::Value* x);

}  // namespace ingot::tensor

// Fourier transforms in single precision, over the runtime's kernels.
#pragma once

#include "compiler/ir/builder.h"

namespace ingot::tensor {

// Transforms c64 along each axis of [first, last). The inverse divides by the length.
ir::Value* transform_complex(ir::Builder& b, ir::Value* x, int first, int last, bool inverse);
// Along the last axis, which must not be empty: from `length` f32 to length / 2 + 1 c64, and back.
ir::Value* transform_real(ir::Builder& b, ir::Value* x);
ir::Value* transform_real_inverse(ir::Builder& b, ir::Value* bins, const ir::Expr& length);

// Applies `transform`, which maps the rows of a matrix, along the last axis.
ir::Value* map_as_matrix(ir::Builder& b, ir::Value* x, FunctionRef<ir::Value*(ir::Value* matrix)> transform);
// Appends the tables for transforms of this length to a kernel's operands. They fold to constants if the length is one.
ir::Values with_plan(ir::Builder& b, ir::Values operands, const ir::Expr& length, bool is_real,
                     DType precision = DType::F32);

}  // namespace ingot::tensor

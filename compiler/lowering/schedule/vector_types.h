// What vectors can hold, and which functions take them.
#pragma once

#include "compiler/ir/expr.h"

namespace ingot::lowering {

inline bool is_vector_type(DType dtype) {
  return dtype == DType::F32 || dtype == DType::Bool || (is_integer(dtype) && byte_size(dtype) <= 4);
}

// Whether emit/vector_math.h has the function, for float32.
inline bool has_vector_math(ir::ExprKind kind) {
  using enum ir::ExprKind;
  return (ir::is_math_function(kind) && kind != Lgamma) || kind == Pow || kind == Atan2 || kind == Rem;
}

}  // namespace ingot::lowering

// What a size of -1 stands for in a new shape that has a size of 0.
#pragma once

#include "compiler/ir/expr.h"

namespace ingot::tensor {

// The zeros of both shapes are left out.
inline ir::Expr size_inferred_without_zeros(ir::Exprs from, ir::Exprs given) {
  for (ir::Exprs* sizes : {&from, &given}) {
    for (ir::Expr& size : *sizes) size = maximum(size, 1);
  }
  return product(from) / product(given);
}

}  // namespace ingot::tensor

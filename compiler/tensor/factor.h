// An operand of a matrix product or a convolution.
#pragma once

#include "compiler/ir/program.h"
#include "compiler/tensor/types.h"

namespace ingot::tensor {

// The tensor stays as narrow as it is stored. Each element is widened as it is read, and loses its zero point.
struct Factor {
  Factor(ir::Value* values) : Factor(values, widened(values->dtype())) {}
  // `offset` is the zero point: a uniform integer, or null for none.
  Factor(ir::Value* values, DType type, const ir::Expr& offset = {})
      : tensor(values), sum_type(type), zero_point(offset) {}

  // The same elements, rearranged.
  Factor with(ir::Value* rearranged) const { return {rearranged, sum_type, zero_point}; }
  // The stored element that stands for 0.
  ir::Expr filler() const { return zero_point ? ir::cast(tensor->dtype(), zero_point) : ir::zero(tensor->dtype()); }
  ir::Expr widen(const ir::Expr& element) const {
    return zero_point ? ir::cast(sum_type, element) - ir::cast(sum_type, zero_point) : ir::cast(sum_type, element);
  }

  ir::Value* tensor;
  DType sum_type;
  ir::Expr zero_point;
};

}  // namespace ingot::tensor

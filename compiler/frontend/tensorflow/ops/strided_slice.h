// The part of a tensor that Python's subscript notation selects, as the strided slice ops encode it.
#pragma once

#include "compiler/frontend/tensorflow/op_context.h"

namespace ingot::tf {

class StridedSlice {
 public:
  // Reads the node's masks, and its first four inputs: the tensor, begin, end and strides.
  explicit StridedSlice(OpContext& ctx);

  const ir::Shape& shape() const { return shape_; }
  // Where in the tensor a position of the slice is.
  ir::Exprs source(const ir::Exprs& position) const;

 private:
  struct Axis {
    ir::Expr start;
    ir::Expr stride;
    // The slice's axis that walks along this one, or -1 if a single index is taken.
    int walked_by = -1;
  };

  // A null bound is an open end.
  void add_range(OpContext& ctx, const ir::Expr& size, const ir::Expr& begin, const ir::Expr& end,
                 const ir::Expr& stride);
  void add_index(OpContext& ctx, const ir::Expr& size, const ir::Expr& index, const ir::Expr& stride);

  std::vector<Axis> axes_;
  ir::Shape shape_;
};

}  // namespace ingot::tf

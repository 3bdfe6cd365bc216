// Cutting tensors apart, and joining them.
#pragma once

#include "compiler/tensor/checker.h"

namespace ingot::tensor {

ir::Value* slice(ir::Builder& b, ir::Value* tensor, const ir::Exprs& begin, const ir::Shape& shape);
// A size of -1 takes the rest of its axis.
ir::Value* checked_slice(Checker& checker, ir::Value* tensor, const ir::Exprs& begin, ir::Shape shape);
ir::Value* slice_axis(ir::Builder& b, ir::Value* tensor, int axis, const ir::Expr& begin, const ir::Expr& size);
// Drops the axis.
ir::Value* slice_at(ir::Builder& b, ir::Value* tensor, int axis, const ir::Expr& position);

ir::Values split(ir::Builder& b, ir::Value* tensor, int axis, const ir::Exprs& sizes);
// One size may be -1, and takes what the others leave.
ir::Values split_by_sizes(Checker& checker, ir::Value* x, int axis, const ir::Exprs& listed);
ir::Value* concatenate(Checker& checker, const ir::Values& pieces, int axis);
// Along a new axis.
ir::Value* stack(Checker& checker, ir::Values pieces, int axis);

// Python's subscripts. Subscript n is begin[n]:end[n]:strides[n], unless bit n of a mask says otherwise.
struct SliceSpec {
  ir::Exprs begin, end, strides;
  // The bound is left open.
  int64_t begin_mask = 0, end_mask = 0;
  // The subscript is `...`, `None`, or the single index begin[n].
  int64_t ellipsis_mask = 0, new_axis_mask = 0, shrink_axis_mask = 0;
};

// The part of a tensor that subscripts select.
class StridedSlice {
 public:
  StridedSlice(Checker& checker, const ir::Shape& from, const SliceSpec& spec);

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
  void add_range(Checker& checker, const ir::Expr& size, const ir::Expr& begin, const ir::Expr& end,
                 const ir::Expr& stride);
  void add_index(Checker& checker, const ir::Expr& size, const ir::Expr& index, const ir::Expr& stride);

  std::vector<Axis> axes_;
  ir::Shape shape_;
};

}  // namespace ingot::tensor

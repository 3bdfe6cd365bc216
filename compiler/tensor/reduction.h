// Reductions, running totals and softmax.
#pragma once

#include "compiler/tensor/checker.h"

namespace ingot::tensor {

// Drops the axis.
ir::Value* reduce_axis(ir::Builder& b, ir::Reducer reducer, ir::Value* tensor, int axis);

// A tensor and the axes to reduce it over, which may be known only at run time.
class Reduction {
 public:
  // With `keeps_axes` the reduced axes stay, with size 1.
  Reduction(Checker& checker, ir::Value* x, const ir::Exprs& axes, bool keeps_axes);

  // The number of terms in each result.
  ir::Expr count() const { return ir::product(reduced_); }
  // These two give the tensor's own type. The mean of integers is truncated.
  ir::Value* apply(ir::Reducer reducer) const;
  ir::Value* mean() const;
  // Reduces a function of each element, and gives that function's type.
  ir::Value* apply(ir::Reducer reducer, FunctionRef<ir::Expr(const ir::Expr&)> term) const;

 private:
  ir::Value* complex_product(const ir::Shape& domain) const;
  bool has_own_axis(size_t axis) const { return keeps_axes_ || !is_reduced_[axis].is_true(); }
  ir::Exprs source(const ir::Exprs& outer, const ir::Exprs& inner) const;
  ir::Shape remaining_sizes(const ir::Shape& from, size_t rank) const;

  ir::Builder& b_;
  ir::Value* x_;
  bool keeps_axes_;
  ir::Exprs is_reduced_;
  // An axis that is chosen at run time is both kept and reduced, one of the two with size 1.
  ir::Shape kept_, reduced_, shape_;
};

// i32, without the axis: where the first maximum or minimum is. NaN never wins, and an infinity on the losing side
// counts as the last finite value. The axis must not be empty.
ir::Value* position_of_extreme(ir::Builder& b, ir::Reducer reducer, ir::Value* x, int axis);

// Running totals. An exclusive one leaves out the element itself.
struct ScanOptions {
  bool exclusive = false;
  bool reverse = false;
};
ir::Value* scan(ir::Builder& b, ir::Value* tensor, int axis, const ir::Expr& identity,
                FunctionRef<ir::Expr(const ir::Expr&, const ir::Expr&)> combine, ScanOptions options = {});

// Along the last axis.
ir::Value* softmax(ir::Builder& b, ir::Value* logits);
ir::Value* log_softmax(ir::Builder& b, ir::Value* logits);

}  // namespace ingot::tensor

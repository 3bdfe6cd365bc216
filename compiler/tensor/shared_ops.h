// Ops that several formats define alike, checks and all.
#pragma once

#include "compiler/tensor/op_view.h"

namespace ingot::tensor {

// Input 0, with a new axis of size 1 where input 1 says.
void import_expand_dims(OpView& op);
// Input 1 where the condition holds, and input 2 elsewhere. All three broadcast.
void import_select(OpView& op, ir::Value* condition);
// Input 1 in equal pieces, along the axis that input 0 says.
void import_equal_split(OpView& op, int count);

// With no axes listed, it drops those of size 1, and a free size must not be 1.
ir::Value* squeeze(Checker& checker, ir::Value* x, const Ints& axes);
// Fails unless `order` has each axis once. Negative ones count from the end.
ir::Value* checked_transpose(Checker& checker, ir::Value* x, Ints order);
// top_k(), if the last axis has k elements.
ir::Values checked_top_k(Checker& checker, ir::Value* x, const ir::Expr& k);
// For each element, as i32: how many of the boundaries are not above it.
ir::Value* bucketize(ir::Builder& b, ir::Value* x, const std::vector<double>& boundaries);

// Moves a window's start so that all of it lies inside the whole.
ir::Exprs clamped_start(Checker& checker, ir::Exprs start, const ir::Shape& window, const ir::Shape& whole);
// Input 0 with input 1 written over it, from the clamped start on. `start` has a number for each axis.
void import_window_update(OpView& op, const ir::Exprs& start);

}  // namespace ingot::tensor

// Moving, repeating and padding a tensor's elements.
#pragma once

#include "compiler/tensor/checker.h"

namespace ingot::tensor {

// Axis k of the result is axis order[k] of the tensor.
ir::Value* transpose(ir::Builder& b, ir::Value* tensor, const Ints& order);
// The other axes keep their order.
ir::Value* move_axis(ir::Builder& b, ir::Value* tensor, int from, int to);
// `multiples` has a number of copies for each axis.
ir::Value* tile(Checker& checker, ir::Value* x, const ir::Exprs& multiples);
// `is_reversed` has a condition for each axis.
ir::Value* reverse_axes(ir::Builder& b, ir::Value* x, const ir::Exprs& is_reversed);
// Reverses the first lengths[n] steps along the axis `time` of row n along the axis `batch`.
ir::Value* reverse_sequences(Checker& checker, ir::Value* x, ir::Value* lengths, int batch, int time);

// How much to add in front of and behind each axis, and the shape that results.
struct Padding {
  ir::Exprs before, after;
  ir::Shape shape;
};
// `pairs` holds before and after for the first axis, then for the second, and so on. None may be negative.
Padding checked_padding(Checker& checker, const ir::Shape& from, const ir::Exprs& pairs);
ir::Value* pad(ir::Builder& b, ir::Value* x, const Padding& padding, const ir::Expr& filler);

// Symmetric repeats the element at the edge, and Reflect does not.
enum class Mirror { Reflect, Symmetric };
ir::Value* mirror_pad(Checker& checker, ir::Value* x, const Padding& padding, Mirror mirror);

}  // namespace ingot::tensor

// How a node's attributes describe its images and windows. The formulas want the channels last.
#pragma once

#include "compiler/frontend/tensorflow/ops/common.h"
#include "compiler/tensor/window.h"

namespace ingot::tf {

// The node's `data_format`, for tensors of one rank.
class Layout {
 public:
  Layout(OpContext& ctx, int rank);

  int rank() const { return rank_; }
  int channel_axis() const { return channels_first_ ? 1 : rank_ - 1; }
  // An input of this layout, with its channels moved last.
  ir::Value* input(int index, TypeSet allowed) const;
  // Moves the channels back.
  void set_output(int index, ir::Value* image) const;
  // One item an axis, reordered to have the channels last. `what` names the list.
  ir::Exprs reorder(ir::Exprs items, std::string_view what) const;
  // The same for a list of positive numbers in an attribute. Those that may be left out are all 1.
  ir::Exprs attr(std::string_view name, bool is_optional = false) const;
  // The items of a reordered list for the spatial axes. Those for the batch and the channels must be 1.
  ir::Exprs spatial(const ir::Exprs& items, std::string_view what) const;
  ir::Exprs spatial_attr(std::string_view name, bool is_optional = false) const;

 private:
  OpContext& ctx_;
  int rank_;
  bool channels_first_ = false;
};

// Applies the node's `padding` and `explicit_paddings` to an image of this shape.
Window slide_window(OpContext& ctx, const Layout& layout, const ir::Shape& image, const ir::Exprs& taps,
                    const ir::Exprs& strides, const ir::Exprs& dilations);

}  // namespace ingot::tf

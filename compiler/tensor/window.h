// Windows that slide over images, for convolution, pooling and patches. An image is [batch, spatial axes..., channels].
#pragma once

#include "compiler/tensor/checker.h"

namespace ingot::tensor {

// Valid adds no padding. Same adds enough for ceil(size / stride) windows, the odd element behind; SameLower puts that
// one in front.
enum class WindowPadding { Valid, Same, SameLower, Explicit };

// Each list has one item for each spatial axis.
struct WindowSpec {
  ir::Exprs taps, strides, dilations;
  WindowPadding padding = WindowPadding::Valid;
  // For explicit padding.
  ir::Exprs before = {}, after = {};
};

struct WindowAxis {
  // `taps` is the size of the window, and `dilation` the distance between its taps.
  ir::Expr input, taps, stride, dilation;
  // The padding in front, and the number of windows.
  ir::Expr before, output;
  bool is_padded = false;

  ir::Expr span() const { return (taps - 1) * dilation + 1; }
};

// Positions in the result are [batch, spatial axes..., anything], and a tap has one index a spatial axis.
struct Window {
  std::vector<WindowAxis> axes;

  ir::Shape taps() const;
  ir::Shape output_shape(const ir::Expr& batch, const ir::Shape& channels) const;
  // The position in the image that a tap covers.
  ir::Exprs source(const ir::Exprs& position, const ir::Exprs& tap, const ir::Expr& channel) const;
  ir::Expr is_inside(const ir::Exprs& source) const;
  // The element there, or `padding`.
  ir::Expr read(ir::Value* image, const ir::Exprs& position, const ir::Exprs& tap, const ir::Expr& channel,
                const ir::Expr& padding) const;
};

Window slide_window(Checker& checker, const ir::Shape& image, const WindowSpec& spec);

}  // namespace ingot::tensor

// Resizing images. Source positions and weights are small tables, one for each axis.
#pragma once

#include "compiler/ir/builder.h"

namespace ingot::tensor {

// How the pixels of a result line up with those of its source. With neither flag, their first pixels coincide.
struct PixelGrid {
  // The centres of the first and of the last pixels coincide.
  bool aligns_corners = false;
  // The outer edges coincide.
  bool has_half_pixels = false;
};

// How one axis of the result maps to the image, in f32.
struct ResizeAxis {
  ResizeAxis(const ir::Expr& input_size, const ir::Expr& output_size, PixelGrid pixel_grid);

  // Where a position of the result lies, from the image's edge, and from the centre of its first pixel.
  ir::Expr scaled(const ir::Expr& position) const;
  ir::Expr source(const ir::Expr& position) const;

  ir::Expr input, output, scale;
  PixelGrid grid;
};

// For images of [batch, height, width, channels], none of them empty. The first gives f32.
ir::Value* resize_bilinear(ir::Builder& b, ir::Value* image, const ir::Shape& shape, PixelGrid grid);
ir::Value* resize_nearest(ir::Builder& b, ir::Value* image, const ir::Shape& shape, PixelGrid grid);

// A whole float as an i32 position, clamped to within `size`.
ir::Expr to_position(const ir::Expr& x, const ir::Expr& size);

// The two neighbours of each point along an axis, and how far it is towards the second.
struct Neighbours {
  Neighbours(ir::Builder& b, ir::Value* points, const ir::Expr& size);

  // Interpolates between the elements at a point's two neighbours.
  ir::Expr blend(const ir::Exprs& point, FunctionRef<ir::Expr(const ir::Expr&)> element) const;

  ir::Value *low, *high, *part;
};

// Which taps stay out of a sum. It matters because a weight of zero makes NaN of an infinity.
enum class SkippedTaps { None, ZeroWeights, PastTheEnd };

// Each new position along an axis is a weighted sum of a run of old ones. Those past an edge repeat the edge.
struct Spans {
  ir::Value* starts;   // f32[new size], whole numbers
  ir::Value* weights;  // f32[new size, taps]
  SkippedTaps skipped = SkippedTaps::None;
};
ir::Value* resample_axis(ir::Builder& b, ir::Value* image, int axis, const Spans& spans);
// Drops the weights outside the image, and scales the others to a sum of 1.
Spans renormalize(ir::Builder& b, const Spans& spans, const ir::Expr& size);
// Keys' cubic kernel, at a distance of at most 2.
ir::Expr cubic(const ir::Expr& x, double a);

}  // namespace ingot::tensor

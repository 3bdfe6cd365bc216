// The kernels of a convolution by Winograd's algorithm, for one band of its result, and what they cost.
//
// The image is cut into overlapping patches, and each is transformed. Each point of a transformed patch then takes one
// matrix product over the channels, with weights that were transformed at compile time, and the results are
// transformed back. All these steps are plain products.
#pragma once

#include "compiler/passes/tune/block_loop.h"
#include "compiler/passes/tune/convolutions.h"
#include "compiler/passes/tune/winograd_matrices.h"

namespace ingot::passes {

struct WinogradMethod {
  // Those that are transformed: both of a 3x3 convolution, or one of any convolution.
  std::vector<Window> windows;
  // A patch gives this many results along each.
  int64_t size = 0;

  bool is_square() const { return windows.size() == 2; }
  // A longer window is cut into groups of `size` taps. Each group reads the patch after that of the group before.
  int64_t group_taps() const { return windows[0].taps() <= 5 ? windows[0].taps() : size; }
  int64_t groups() const { return (windows[0].taps() + group_taps() - 1) / group_taps(); }
  int64_t side() const { return size + group_taps() - 1; }
  int64_t points() const { return is_square() ? side() * side() : side(); }
  // In a result of this shape.
  ir::Expr patches(const ir::Shape& shape) const;
  // The multiply-adds that transform one input channel of a patch, and one output channel.
  int64_t input_work() const;
  int64_t output_work() const;
};

struct WinogradBand {
  // The convolution's sum, in terms of indices(block.shape).
  ir::Expr sum;
  // The band's pixels after the first transform, which can be undone.
  ir::Value* transformed;
};

// `filter` has the points first, then any groups and other taps, and then the input and output channels.
WinogradBand convolve_band(ir::Builder& b, const Convolution& convolution, const WinogradMethod& method,
                           const WinogradMatrices& matrices, ir::Value* filter, const Block& block);

}  // namespace ingot::passes

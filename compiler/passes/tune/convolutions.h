// Recognises a convolution with constant weights and a stride of 1, from its formula.
#pragma once

#include <optional>

#include "compiler/ir/program.h"

namespace ingot::passes {

// Along this axis of the result, the pixel that is read is at `position + tap * dilation`.
struct Window {
  int axis;
  // An Inner.
  ir::Expr tap;
  int64_t dilation;

  int64_t taps() const { return *tap.arg(0).as_int(); }
  // How much longer the image is than the result.
  int64_t reach() const { return (taps() - 1) * dilation; }
};

// sum[taps..., channel](pixel * weight), where the result's last axis has the output channels.
struct Convolution {
  ir::Expr sum;
  ir::Expr pixel;
  ir::Expr weight;
  // An Inner.
  ir::Expr channel;
  std::vector<Window> windows;

  int64_t channels() const { return *channel.arg(0).as_int(); }
  int64_t taps() const;
  int64_t reach(int axis) const;
  // The image's element. `position` has an index for each axis of the result: the last is the input channel, and the
  // others may go beyond the result by their reach.
  ir::Expr pixel_at(const ir::Exprs& position) const;
};

// The reductions of a Compute's formulas, but for those under a guard, for which it gives the When.
ir::Exprs unguarded_reductions(const ir::Exprs& formulas);

std::optional<Convolution> find_convolution(const ir::Shape& domain, const ir::Expr& sum);

}  // namespace ingot::passes

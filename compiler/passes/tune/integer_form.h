// Conversions between a float tensor's elements and the integers that stand for them.
#pragma once

#include "compiler/ir/program.h"

namespace ingot::passes {

struct IntegerForm {
  // I8 or I16.
  DType dtype = DType::I8;
  ir::Quantization levels;
  // No integer has a larger magnitude.
  int64_t most = INT16_MAX;

  bool operator==(const IntegerForm&) const = default;

  // The int16 form in which `top` stands for the larger end of an int8 range.
  static IntegerForm wide(ir::Quantization range, int64_t top, int64_t most);

  // Rounds to the nearest level, and saturates.
  ir::Expr from_float(const ir::Expr& x) const;
  ir::Expr to_float(const ir::Expr& integer) const;
  // The level nearest to `count * factor`, which is in steps, clamped to `limits`.
  ir::Expr from_steps(const ir::Expr& count, const ir::Expr& factor, ir::Range limits) const;
  // Takes clamps with constants off a formula, and gives the levels that they leave.
  ir::Range peel_clamps(ir::Expr& formula) const;
};

// The integer nearest to `x * factor`, which must fit the type.
ir::Expr round_product(DType dtype, const ir::Expr& x, const ir::Expr& factor);

}  // namespace ingot::passes

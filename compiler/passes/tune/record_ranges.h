// Makes a copy of a program that measures the values of some tensors, for calibration.
#pragma once

#include "compiler/ir/program.h"

namespace ingot::passes {

// Each function of the copy has one more output, its last, of f32[tensors, 2]: the least and the greatest element that
// each tensor has held in any call so far. A tensor that has held none has +infinity and -infinity.
ir::Program record_ranges(const ir::Program& program, const std::vector<const ir::Value*>& tensors);

}  // namespace ingot::passes

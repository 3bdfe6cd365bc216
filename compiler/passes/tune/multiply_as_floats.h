// Integer tiles need constant weights, and a plain integer multiply is slow. A product of two narrow activations, as in
// quantised attention, mostly stays within 2^24, where float32 holds every integer. This computes such a product in
// float32, which gives the same numbers at the speed of a float tile.
#pragma once

#include "compiler/ir/program.h"

namespace ingot::passes {

void multiply_as_floats(ir::Program& program);

}  // namespace ingot::passes

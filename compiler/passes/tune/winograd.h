// Computes 3x3 convolutions by Winograd's algorithm, with 2.25 or 4 times fewer multiplications.
//
// The image is cut into overlapping squares, called patches here. Each is transformed along both axes. Each of the 16
// or 36 points of a transformed patch then takes one matrix product over the channels, with weights that were
// transformed at compile time, and the results are transformed back. All five steps are plain products, which run on
// a band of the image at a time.
//
// A patch mixes pixels that share no window, so an infinity or a huge value would spoil its neighbours. A call whose
// input has one takes the direct convolution instead. The cost is size: both sets of weights are stored.
#pragma once

#include "compiler/ir/program.h"
#include "compiler/target/target.h"

namespace ingot::passes {

// `forced_size` is 2 or 4 to use that algorithm wherever it applies, whether or not it pays.
void use_winograd(ir::Program& program, const Cpu& cpu, int64_t forced_size = 0);

}  // namespace ingot::passes

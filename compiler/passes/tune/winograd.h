// Computes convolutions by Winograd's algorithm (winograd_steps.h), a band of the image at a time. A 3x3 window then
// takes 2.25 or 4 times fewer multiplications. Any other is transformed along one axis, for about half as many.
//
// A patch mixes pixels that share no window, so an infinity or a huge value would spoil its neighbours. A call that
// meets one starts again with the direct convolution, which small images take too. The cost is size: both sets of
// weights are stored.
#pragma once

#include "compiler/ir/program.h"
#include "compiler/target/target.h"

namespace ingot::passes {

// `forced_size` is 2 or 4 to use patches of that size wherever they apply, whether or not they pay.
void use_winograd(ir::Program& program, const Cpu& cpu, int64_t forced_size = 0);

}  // namespace ingot::passes

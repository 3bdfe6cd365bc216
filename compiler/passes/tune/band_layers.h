// Lowers the peak of scratch memory, which in a convolutional network is set by a few early layers.
//
// A short chain of layers is computed in bands of rows, so that the tensors between them never exist whole. Rows that
// two bands share are computed twice. A result also replaces, band by band, a dying input that it reads only in place,
// as the sum of a residual block does. The pass finds the lowest peak that adds at most `most_extra_work`.
#pragma once

#include "compiler/ir/program.h"

namespace ingot::passes {

// `most_extra_work` is a fraction of a function's arithmetic.
void band_layers(ir::Program& program, double most_extra_work = 0.01);

}  // namespace ingot::passes

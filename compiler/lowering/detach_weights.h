// For --weights-file: makes a module read its weights through a pointer that each instance is given.
#pragma once

#include "compiler/loop_ir/module.h"

namespace ingot {

// Returns the weights. The module keeps only the few constants that its kernels address themselves, such as padding,
// and the initial offsets of its states now refer to what is returned.
loop::Weights detach_weights(loop::Module& module);

}  // namespace ingot

// Lets a kernel read gathered rows, such as embeddings or a reversed sequence, where they are, and not from a copy.
// It comes after the loop passes, which cannot prove that such a read is in range.
#pragma once

#include "compiler/ir/program.h"

namespace ingot::passes {

void fuse_gathers(ir::Program& program);

}  // namespace ingot::passes

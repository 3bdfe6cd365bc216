// How a tile's rows lie in memory: how much they read, and what must be fetched ahead for them.
#pragma once

#include "compiler/lowering/emit/emitter.h"
#include "compiler/lowering/schedule/kernel.h"

namespace ingot::lowering {

// About how many bytes a row reads that its neighbours do not. The windows of a convolution overlap.
double own_bytes_of_a_row(const Kernel& kernel);

// The load of a product's rows if they are gathered or unevenly spaced, so that the CPU cannot guess the next.
// Otherwise null.
Expr scattered_rows(const Kernel& kernel);

// Prefetches all that `read` loads along its reduction.
void prefetch_row(Emitter& emitter, const Expr& read);

// For a kernel that writes its results in order, and has just written `columns` of them at `position`.
void prefetch_results(Emitter& emitter, const Kernel& kernel, const Exprs& position, int columns);

}  // namespace ingot::lowering

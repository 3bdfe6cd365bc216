// How a tile's rows lie in memory.
#pragma once

#include "compiler/lowering/schedule/kernel.h"
#include "compiler/target/target.h"

namespace ingot::lowering {

// About how many bytes a row reads that its neighbours do not. The windows of a convolution overlap.
double own_bytes_of_a_row(const Kernel& kernel);

// The load of a product's rows if they are short, and gathered or unevenly spaced, so that the CPU cannot predict
// them. Otherwise null.
Expr scattered_rows(const Kernel& kernel, const Tuning& tuning);

// The loads outside the reductions that read a run of each row, and if asked such loads of the results' places.
Exprs epilogue_rows(const Kernel& kernel, bool with_results);

// A test that holds in the rows whose results need no reduction, or null.
Expr idle_rows(const Kernel& kernel);
KernelBody assuming(const KernelBody& body, const Expr& condition);

}  // namespace ingot::lowering

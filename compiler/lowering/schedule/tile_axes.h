// Finds the rows and columns of a kernel's register tile.
#pragma once

#include "compiler/lowering/schedule/kernel.h"

namespace ingot::lowering {

// The loads in a reduction that differ from one column to the next.
Exprs vector_reads(const Expr& reduction, const Expr& column);

// The kernel's reductions. A tile cannot compute one that is under a guard or in an index, so for such a one this
// gives the When or the Load around it.
Exprs outermost_reductions(const Kernel& kernel);

// Whether the kernel has reductions, and all can be vectorised along its last axis.
bool suits_a_tile(const Kernel& kernel);

struct RowChoice {
  // Each row loads vectors of its own, as in a depthwise convolution.
  bool load_vectors = false;
  // The rows are several axes, so they are not evenly spaced.
  bool are_joined = false;
};

// Makes the domain [outer axes..., rows, columns]. The rows are axes along which some operand repeats.
RowChoice choose_rows(Kernel& kernel, int lanes);

// Makes the domain [rows, columns], where the rows are all axes but the last.
void join_rows(Kernel& kernel);

}  // namespace ingot::lowering

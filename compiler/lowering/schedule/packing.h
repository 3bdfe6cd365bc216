// Stores a product's weights in the order that its tile reads them: panel by panel, each a few columns wide and as
// deep as the reduction, and padded with zeros so that no load is partial.
#pragma once

#include "compiler/lowering/schedule/kernel.h"
#include "compiler/lowering/weights.h"

namespace ingot::lowering {

// Whether `read`, in `reduction`, is of a constant at fixed strides. The kernel's last axis is the column.
bool can_pack(const Kernel& kernel, const Expr& reduction, const Expr& read);

// The panel width that lets the kernel read a packed copy which exists already, or 0.
int64_t settled_panel_width(const Kernel& kernel, WeightPool& weights);

// The same element, read from a packed copy.
Expr pack(Kernel& kernel, WeightPool& weights, const Expr& reduction, const Expr& read, int64_t panel_width);

}  // namespace ingot::lowering

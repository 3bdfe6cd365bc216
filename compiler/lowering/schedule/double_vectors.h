// Vectors of float64, for products and plain arithmetic. They never meet another type, so they need no conditions or
// conversions, whose lanes have 32 bits.
#pragma once

#include "compiler/lowering/schedule/kernel.h"
#include "compiler/target/target.h"

namespace ingot::lowering {

// Whether this one operator takes and gives such vectors.
bool has_double_form(const Expr& expr);

// The lanes with which the kernel's sums of products can run along its columns, or 1.
int lanes_for_double_sums(const Kernel& kernel, const Cpu& cpu);
// The same for the rest of its body.
int lanes_for_double_body(const Kernel& kernel, const Cpu& cpu);

}  // namespace ingot::lowering

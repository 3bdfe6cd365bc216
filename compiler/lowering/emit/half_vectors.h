// Vectors hold no float16 or bfloat16. This spells a kernel's roundings to them as arithmetic on 32-bit lanes, with the
// same results as runtime/half.h.
#pragma once

#include "compiler/lowering/schedule/kernel.h"

namespace ingot::lowering {

// The kernel's `exprs`, where an element that is rounded to half precision has become its bits, as an i32.
Exprs with_wide_halves(const Kernel& kernel);

}  // namespace ingot::lowering

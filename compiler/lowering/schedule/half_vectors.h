// Vectors hold no float16 or bfloat16. This rewrites a kernel's roundings to them as arithmetic on 32-bit lanes, with
// the same results as runtime/half.h.
#pragma once

#include "compiler/lowering/schedule/kernel.h"

namespace ingot::lowering {

// The same body, where an element that is rounded to half precision has become its bits, as an i32.
KernelBody with_wide_halves(KernelBody body);

}  // namespace ingot::lowering

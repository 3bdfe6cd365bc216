// String elements at compile time. They have the runtime's representation (see runtime/context.h), so that the
// interpreter can hand arrays to runtime kernels as they are. Equal strings have equal handles, and live for ever.
#pragma once

#include <string_view>

#include "compiler/support/dtype.h"

namespace ingot {

Bits intern_string(std::string_view text);
// Also reads a handle that a runtime kernel made against string_base().
std::string_view string_text(Bits handle);
const void* string_base();

}  // namespace ingot

// Where a load reads in its tensor's memory.
#pragma once

#include "compiler/ir/program.h"

namespace ingot::ir {

// In elements, row-major.
inline Expr offset_of(const Expr& read) { return flatten_index(read.args(), read.value()->shape()); }

}  // namespace ingot::ir

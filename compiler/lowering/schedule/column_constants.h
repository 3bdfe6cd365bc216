// An epilogue reads a bias, a multiplier and a shift for each column, each from an array of its own. A core with few
// registers has none for so many addresses, so there they become one table, with a column's constants side by side.
#pragma once

#include "compiler/lowering/schedule/kernel.h"

namespace ingot::lowering {

// Joins the i32 constants that the body, and `more`, read at the column alone. They will be read as whole vectors
// of `lanes`, which begin at multiples of that.
void join_column_constants(Kernel& kernel, int lanes = 1, const std::vector<Expr*>& more = {});

}  // namespace ingot::lowering

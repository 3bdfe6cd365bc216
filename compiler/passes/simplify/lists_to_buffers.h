// Turns lists into tensors, which lowering then updates and grows in place.
//
// A list whose elements have one shape is a tensor with a row for each: a read is a view of a row, a write goes
// straight into it, and stacking costs nothing. Any other list is a flat pool of elements, and a table that says
// where each lies. A blank list is a tensor of empty rows.
#pragma once

#include "compiler/ir/program.h"

namespace ingot::passes {

void lists_to_buffers(ir::Program& program);

}  // namespace ingot::passes

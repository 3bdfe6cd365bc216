// A language model looks its tokens up in the table that it also multiplies by. The product wants the table packed
// in panels of columns, and the lookup would keep a second copy in rows. This pass stores the table once, packed, and
// has the lookup read it there.
#pragma once

#include "compiler/ir/program.h"

namespace ingot::passes {

void share_tied_weights(ir::Program& program);

}  // namespace ingot::passes

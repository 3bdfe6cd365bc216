// A state that no function writes becomes a constant, so a static table is read-only data that instances share.
// A state that nothing uses is dropped.
#pragma once

#include "compiler/ir/program.h"

namespace ingot::passes {

void freeze_state(ir::Program& program);

}  // namespace ingot::passes

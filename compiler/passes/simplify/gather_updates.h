// Lets variables be updated in their own memory. A training step writes its variables last, so that a failed call
// changes none. This moves the formulas of the new values down to those writes, each variable beside its slots, where
// later passes make them one kernel and nothing else still reads the old values. A write whose value must be computed
// earlier moves up to it, or into the branches that compute it, if nothing can fail in between.
#pragma once

#include "compiler/ir/program.h"

namespace ingot::passes {

void gather_updates(ir::Program& program);

}  // namespace ingot::passes

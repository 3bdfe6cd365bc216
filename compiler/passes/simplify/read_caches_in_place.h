// A decoder with a cache of fixed size joins the cache and the newest keys for attention, and then cuts the cache out
// again to update it. That copies the whole cache two or three times a step. This pass has every kernel read the two
// pieces where they are, so that only the newest row is written.
#pragma once

#include "compiler/ir/program.h"

namespace ingot::passes {

void read_caches_in_place(ir::Program& program);

}  // namespace ingot::passes

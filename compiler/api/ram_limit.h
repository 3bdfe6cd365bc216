// --max-ram.
#pragma once

#include "compiler/backend/common/memory_layout.h"
#include "compiler/loop_ir/module.h"

namespace ingot {

// Throws a UserError that names the largest buffers, unless state and scratch fit in `limit` bytes.
void check_ram(const loop::Module& module, const MemoryLayout& memory, int64_t limit);

}  // namespace ingot

// The report's picture of the scratch memory.
#pragma once

#include <string>

#include "compiler/loop_ir/module.h"

namespace ingot {

// As SVG.
std::string draw_memory_chart(const loop::Entry& entry);

}  // namespace ingot

// A loop variable that grows by concat along an inner axis, as a decoder's cache does, would be copied whole in each
// iteration. This carries it with that axis first, where lowering appends in place. Its readers get a transposed
// view, which fuses into them.
#pragma once

#include "compiler/ir/program.h"

namespace ingot::passes {

void append_in_place(ir::Program& program);

}  // namespace ingot::passes

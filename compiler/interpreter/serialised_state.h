// A tensor whose shape changes from call to call, or that holds strings, is kept as the bytes of a growing state.
// runtime/kernels/variables.h has the format.
#pragma once

#include "compiler/ir/builder.h"

namespace ingot {

// What the state holds at first.
Array serialise(const Array& value);
// The sizes of `type` are constants, or null for those that the state decides.
ir::Value* read_serialised(ir::Builder& b, int state, const ir::Type& type);
void write_serialised(ir::Builder& b, int state, ir::Value* tensor);

}  // namespace ingot

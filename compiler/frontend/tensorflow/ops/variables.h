// The operands of ops that take variables, in either form: a reference or a resource's handle.
#pragma once

#include "compiler/frontend/tensorflow/translate/node_context.h"

namespace ingot::tf {

// The number of the variable.
int variable_input(NodeContext& ctx, int index = 0);
void require_variable_type(NodeContext& ctx, int index, DType dtype);

}  // namespace ingot::tf

// Imports a node whose op the user has bound to a C function, as a call with the stated result shapes.
#pragma once

#include "compiler/frontend/custom_op.h"
#include "compiler/frontend/tensorflow/op_context.h"

namespace ingot::tf {

void import_custom_op(OpContext& ctx, const CustomOp& op);

}  // namespace ingot::tf

// Calls the C function that --custom-op has bound to a node's op.
#pragma once

#include "compiler/frontend/custom_op.h"
#include "compiler/tensor/op_view.h"

namespace ingot {

// Gives one of the node's attributes, as docs/custom-ops.md says that it arrives, or throws UserError.
using ReadAttribute = FunctionRef<Array(const std::string& name)>;

// Works out the operands and the sizes of the results, and sets the node's outputs.
void call_custom_op(tensor::OpView& node, const CustomOp& op, ReadAttribute attribute);

}  // namespace ingot

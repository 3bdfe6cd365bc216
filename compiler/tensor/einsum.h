// Sums of products in Einstein notation.
#pragma once

#include "compiler/tensor/checker.h"

namespace ingot::tensor {

// For one or two operands of one type. The equation has no spaces, and names its result: "ij,jk->ik".
ir::Value* einsum(Checker& checker, const std::string& equation, const ir::Values& operands);

}  // namespace ingot::tensor

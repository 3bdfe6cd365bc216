// The elements of small tensors of sizes, as expressions. This is how a graph's shape computations vanish.
#pragma once

#include "compiler/ir/program.h"

namespace ingot::ir {

// Sets Value::known_elements of one of the op's results.
void find_known_elements(const Op& op, Value* result);
// The tensor, if all its known elements are constants.
std::optional<Array> known_constant(const Value* value);
// A reduction over a few sizes, such as the product of a shape, becomes plain arithmetic on them.
Expr unroll_known_reductions(const Expr& root);

}  // namespace ingot::ir

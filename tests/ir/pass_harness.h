// Runs a pass on a program that is written as text, and describes what it became.
#pragma once

#include <string>

#include "compiler/ir/program.h"
#include "compiler/support/function_ref.h"

namespace ingot::test {

// Checks that the numbers stay the same. Constants written as "{...}" get random values, and so do the inputs:
// floats from -1 to 1, and integers from 0 to 3. A flag is tried both ways.
ir::Program optimized(const std::string& text, FunctionRef<void(ir::Program&)> pass, double tolerance = 1e-5);
void run_all(ir::Program& program);

// The kinds of the ops that make tensors, with regions in brackets. A star marks each reduction.
std::string outline(const ir::Program& program);

}  // namespace ingot::test

// The passes, in order.
#pragma once

#include <string_view>

#include "compiler/ir/program.h"
#include "compiler/support/function_ref.h"

namespace ingot {

// Leaves a program that lower() accepts. `after_pass` is told each pass's name, for --dump-ir and progress.
void optimize(ir::Program& program, FunctionRef<void(std::string_view pass)> after_pass);

}  // namespace ingot

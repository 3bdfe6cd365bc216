// The IR as text, for --dump-ir and for tests. docs/ir.md describes the form.
#pragma once

#include <string>
#include <string_view>

#include "compiler/ir/program.h"

namespace ingot::ir {

// Constants of more than `max_elements` are left out, and parse back as zeros.
std::string print(const Program& program, int64_t max_elements = 64);

std::string_view to_string(OpKind kind);
std::string_view to_string(Effect effect);

// Throws UserError with the line.
Program parse(std::string_view text);

}  // namespace ingot::ir

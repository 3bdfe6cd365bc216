// Runs a case as a user would: through `ingot compile` and `ingot run`.
#pragma once

#include "tests/cases/case.h"

namespace ingot::cases {

// `ingot` is the program's path.
Problems compile_case(const Case& test, const std::string& ingot, const std::string& backend);

}  // namespace ingot::cases

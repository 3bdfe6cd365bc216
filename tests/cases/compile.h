// Runs a case as a user would: through `ingot compile` and `ingot run`.
#pragma once

#include "compiler/support/process.h"
#include "tests/cases/case.h"

namespace ingot::cases {

// `ingot` is the program's path, and `flags` go to `ingot compile`.
Problems compile_case(const Case& test, const std::string& ingot, const std::string& backend,
                      const Command& flags = {});

// Makes the case's calls on a library that was compiled from it. `flags` go to `ingot run`.
Problems run_library(const Case& test, const std::string& ingot, const std::string& library, const Command& flags = {});

}  // namespace ingot::cases

// Runs a case through the importer and the interpreter, in this process.
#pragma once

#include <cstddef>

#include "compiler/frontend/import.h"
#include "compiler/frontend/load_options.h"
#include "tests/cases/case.h"

namespace ingot::cases {

LoadOptions load_options(const Case& test);
ImportOptions import_options(const Case& test);

struct InterpretOptions {
  bool optimize = false;
  bool print_ir = false;
  size_t max_runs = SIZE_MAX;
};

Problems interpret_case(const Case& test, const InterpretOptions& options = {});

}  // namespace ingot::cases

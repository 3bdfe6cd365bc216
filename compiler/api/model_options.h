// What to read and which part of it to take: the options that compile() and inspect() share.
#pragma once

#include "compiler/frontend/import.h"
#include "compiler/frontend/load_options.h"

namespace ingot {

struct ModelOptions {
  LoadOptions load;
  ImportOptions import;
};

}  // namespace ingot

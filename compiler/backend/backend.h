// From the loop IR to the folder that a user builds with.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/backend/common/memory_layout.h"
#include "compiler/backend/common/options.h"
#include "compiler/loop_ir/module.h"

namespace ingot {

struct Library {
  // Relative to the folder. Some are in subfolders.
  std::vector<std::string> files;
  // Code and constant tables, without the weights. Absent if nothing was built.
  std::optional<int64_t> code_bytes;
  int64_t weight_bytes = 0;
  MemoryLayout memory;
};

// Throws UserError for a name, alias or namespace that cannot be used, or options that the target rules out.
// write_library checks too: this is for failing before the long work.
void check_options(const LibraryOptions& options, const Target& target);

// Writes into `folder`, which must exist. It may leave files behind when it throws, so give it a staging folder:
// nothing written depends on the folder's path. The C++ back end builds with the environment's CXX and CXXFLAGS, and
// a shared library is linked with CC and LDFLAGS.
Library write_library(const loop::Module& module, const LibraryOptions& options, const std::string& folder);

}  // namespace ingot

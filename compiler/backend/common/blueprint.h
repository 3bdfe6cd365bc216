// Everything about a library that does not depend on the back end.
#pragma once

#include <string>
#include <vector>

#include "compiler/backend/common/memory_layout.h"
#include "compiler/backend/common/names.h"
#include "compiler/backend/common/options.h"
#include "compiler/loop_ir/module.h"

namespace ingot {

// NAME_X calls the runtime's ingot_api_X. Those of an entry pass its index as the second argument.
constexpr const char* kModelFunctions[] = {"create",         "destroy",       "reset",         "message",
                                           "snapshot_bytes", "save",          "restore",       "dynamic_bytes",
                                           "timers",         "read_variable", "write_variable"};
constexpr const char* kEntryFunctions[] = {"run", "reserve"};

struct Blueprint {
  const loop::Module& module;
  const LibraryOptions& options;
  MemoryLayout memory;
  std::vector<EntryNames> entries;

  // A hidden symbol, in an object of its own.
  std::string weights_symbol() const { return options.name + "_weights"; }
  // Never 0, and enough for the empty string that the weights begin with.
  int64_t weights_object_bytes() const { return module.weights.bytes > 16 ? module.weights.bytes : 16; }
  int64_t weights_alignment() const;
};

}  // namespace ingot

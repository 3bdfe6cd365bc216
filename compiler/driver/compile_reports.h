// What `compile` says about its work, to people and to build tools.
#pragma once

#include <string>
#include <vector>

#include "compiler/backend/backend.h"
#include "compiler/driver/commands.h"

namespace ingot {

// The closing lines: what was written, its sizes, and how to link it.
std::string summarise(const CompileOptions& options, const loop::Module& module, const Library& library);

// For --max-ram. Throws a UserError that names the largest buffers.
void check_ram(const loop::Module& module, const MemoryLayout& memory, int64_t limit);

// A rule in Make's syntax, which Ninja reads too. Throws UserError for a path that it cannot express.
std::string format_depfile(const std::string& target, const std::vector<std::string>& sources);

}  // namespace ingot

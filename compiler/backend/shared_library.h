// Links a library's archive into a shared library for Linux, which also exports NAME_default_options.
#pragma once

#include <string>
#include <vector>

#include "compiler/support/process.h"
#include "compiler/target/target.h"

namespace ingot {

struct SharedLibrary {
  std::string name;
  // Absolute paths.
  std::string archive, output;
};

// Whether Ingot's own linker serves: the target is this machine, and neither CC nor LDFLAGS asks for another.
bool can_link_without_compiler(const Target& target);

// These throw UserError. The first is for an archive that needs only the C library.
void link_without_compiler(const SharedLibrary& library);
// `more` goes after the archive: flags, and the files that define custom ops.
void link_with_compiler(const SharedLibrary& library, Command compiler, const Command& more);

}  // namespace ingot

// Building a library for any target, and running a C or C++ program that is linked with it.
#pragma once

#include <string>
#include <vector>

#include "compiler/backend/backend.h"
#include "compiler/support/files.h"
#include "compiler/support/process.h"
#include "tests/common/scoped_variable.h"

namespace ingot::test {

// False, with a warning, if this build of Ingot was configured without that back end for the target.
bool is_configured(Backend backend, const Target& target);

// Generated C++ is held to -Wall -Wextra -Werror.
Library write_strictly(const loop::Module& module, const LibraryOptions& options, const TemporaryFolder& folder);

std::string program_source(const std::string& name);

// Links the C file with the folder's libmodel.a, runs it under an emulator if need be, and returns what it printed.
std::string run_c_program(const std::string& source, const Target& target, const TemporaryFolder& folder,
                          const Command& flags = {});

}  // namespace ingot::test

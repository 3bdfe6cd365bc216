// Makes a shared library of a compiled folder, so that a program can load the model while it runs.
#pragma once

#include <string>

#include "compiler/api/manifest.h"
#include "compiler/api/run.h"

namespace ingot {

// Uses the options' `folder`, `cc` and `link`. Throws UserError.
void link_shared(const RunnerOptions& options, const std::string& output);

// These are for Runner too.

// Throws UserError unless the folder holds a whole library, with an archive, whose custom ops `link` defines.
Manifest read_linkable_folder(const RunnerOptions& options);
// True for this machine's libraries from the LLVM back end, unless an option asks for a compiler.
bool links_without_compiler(const RunnerOptions& options, const Manifest& manifest);
// The files that linking reads: the folder's, and those that the options name.
std::vector<std::string> files_to_link(const RunnerOptions& options, const Manifest& manifest);

}  // namespace ingot

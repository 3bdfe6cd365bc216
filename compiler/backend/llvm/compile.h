// The LLVM back end: NAME.ll, and the objects for the archive.
#pragma once

#include <string>

#include "compiler/backend/archive.h"
#include "compiler/backend/common/blueprint.h"
#include "compiler/backend/common/folder.h"

namespace ingot {

// Throws UserError if this build of Ingot has no runtime for it.
void check_llvm_target(const Target& target);

// Writes the objects only if the options ask for a build. Returns those that a large library has besides.
std::vector<ArchiveMember> compile_with_llvm(const Blueprint& blueprint, Folder& folder, const Objects& objects);

}  // namespace ingot

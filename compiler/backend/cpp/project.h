// The C++ back end: a folder of sources that builds by itself, and its build.
#pragma once

#include "compiler/backend/common/blueprint.h"
#include "compiler/backend/common/folder.h"

namespace ingot {

void write_cpp_project(const Blueprint& blueprint, Folder& folder);
void build_cpp_project(const Blueprint& blueprint, const Folder& folder, const Objects& objects);

}  // namespace ingot

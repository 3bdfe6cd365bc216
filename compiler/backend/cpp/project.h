// The C++ back end: a folder of sources that builds by itself, and its build.
#pragma once

#include "compiler/backend/blueprint.h"
#include "compiler/backend/folder.h"

namespace ingot {

void write_cpp_project(const Blueprint& blueprint, Folder& folder);
void build_cpp_project(const Blueprint& blueprint, const Folder& folder, const Objects& objects);

}  // namespace ingot

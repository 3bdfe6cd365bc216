// Exchanges the files of a folder that exists. That takes many renames, so they come in an order that survives a kill:
//   1. The new manifest goes in as ingot.json.new, so that every file to come is on record.
//   2. The old files go out, NAME.h first. Old and new files are never there together, unless they are equal.
//   3. The new files go in, NAME.h last. Until then nothing builds against the folder, and Make compiles again.
//   4. ingot.json.new becomes ingot.json.
// The caller holds the folder's lock. Everything throws UserError.
#pragma once

#include <string>
#include <vector>

#include "compiler/api/manifest.h"

namespace ingot {

constexpr const char* kPendingName = "ingot.json.new";

// The old files that must go, relative to the folder.
struct Swap {
  std::vector<std::string> discarded;
  // Those that have no digest on record, so that they may hold the user's changes.
  std::vector<std::string> kept_aside;
};

// Moves manifest.files and the manifest from `staging` to `folder`, and the discarded files to `bin`. A failure puts
// everything back. Returns the subfolder that now has the files kept aside, or "" if there are none.
std::string swap_files(const Swap& swap, const Manifest& manifest, const std::string& staging, const std::string& bin,
                       const std::string& folder);

// Removes what a swap that was killed had moved in.
void clear_interrupted_swap(const std::string& folder);

// False if a link leads the file's path out of the folder.
bool is_inside(const std::string& folder, const std::string& file);

}  // namespace ingot

// The folder of `compile -o`, changed all or nothing. The manifest tells Ingot's files from the user's, and those
// are never replaced or removed.
#pragma once

#include <string>

#include "compiler/api/manifest.h"
#include "compiler/support/files.h"

namespace ingot {

// Everything throws UserError.
class OutputFolder {
 public:
  explicit OutputFolder(const std::string& path);

  // Where to write the new files. Without a commit they go away.
  std::string staging() const { return temporary_ / "new"; }
  // Moves manifest.files into place, with the manifest itself, and removes what the same library no longer has.
  void commit(Manifest manifest);

 private:
  bool is_ours(const std::string& file) const;
  void refuse_to_replace_users_files(const std::vector<std::string>& files) const;
  void swap_files(const std::vector<std::string>& files, const std::vector<std::string>& stale);

  std::string path_;
  Manifest previous_;
  TemporaryFolder temporary_;
};

}  // namespace ingot

// The folder of `compile -o`. Its manifest has a digest of each file that Ingot wrote, and a file with any other
// content is the user's: it is never replaced or removed.
#pragma once

#include <string>
#include <vector>

#include "compiler/api/inputs.h"
#include "compiler/api/manifest.h"
#include "compiler/support/files.h"
#include "compiler/support/function_ref.h"

namespace ingot {

// Everything throws UserError.
class OutputFolder {
 public:
  explicit OutputFolder(const std::string& path);

  // Where to write the new files. Without a commit they go away.
  std::string staging() const { return temporary_ / "new"; }
  // Refuses a report or a depfile at `path` that would take the place of a library's file.
  void refuse_to_share(std::string_view flag, const std::string& path, const Manifest& manifest) const;
  // Moves manifest.files into place, with the manifest itself, and removes what the same library no longer has.
  // `before_changing` is called once nothing speaks against that. Returns remarks for the user.
  std::vector<std::string> commit(Manifest manifest, const InputFiles& inputs, FunctionRef<void()> before_changing);

 private:
  std::string path_;
  TemporaryFolder temporary_;
};

}  // namespace ingot

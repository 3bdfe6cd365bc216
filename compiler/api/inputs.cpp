#include "compiler/api/inputs.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include "compiler/support/error.h"
#include "compiler/support/files.h"

namespace ingot {

InputFiles::InputFiles() { add({real_path("/proc/self/exe")}); }

void InputFiles::add(const std::vector<std::string>& paths) {
  for (const std::string& path : paths) {
    struct stat status{};
    if (::stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode)) {
      paths_.emplace(std::pair{status.st_dev, status.st_ino}, path);
    }
  }
}

void InputFiles::refuse_to_overwrite(std::string_view flag, const std::string& path) const {
  struct stat status{};
  // Writing makes the folders on the way, after which "new/../model.pb" leads to the model.
  if (path.empty() || (::stat(path.c_str(), &status) != 0 && ::stat(real_path(path).c_str(), &status) != 0)) return;
  const auto input = paths_.find({status.st_dev, status.st_ino});
  if (input == paths_.end()) return;
  throw UserError(fmt::format("{} would overwrite '{}', which is an input of this command", flag, input->second))
      .help(fmt::format("give {} another path", flag));
}

}  // namespace ingot

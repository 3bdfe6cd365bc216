// No output may overwrite an input.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace ingot {

// The files that a command reads. It knows them under any path, and through links.
class InputFiles {
 public:
  // It starts with the running program.
  InputFiles();

  // Passes over what is not an existing file.
  void add(const std::vector<std::string>& paths);
  // Throws UserError if `path` is one of them. `flag` is the one that chose the path.
  void refuse_to_overwrite(std::string_view flag, const std::string& path) const;

 private:
  // By device and inode.
  std::map<std::pair<uint64_t, uint64_t>, std::string> paths_;
};

}  // namespace ingot

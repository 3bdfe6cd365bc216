// The folder that a library is being written into.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "compiler/support/files.h"
#include "compiler/support/process.h"

namespace ingot {

struct Folder {
  std::string path;
  // What belongs to the library so far.
  std::vector<std::string> files;

  // Returns the file's path, for the caller to write.
  std::string add(const std::string& name) { return join_path(path, files.emplace_back(name)); }
  void write(const std::string& name, std::string_view text) { write_file(add(name), text); }
  // Runs a compiler in the folder. Throws a UserError with its output if it fails.
  void run(const Command& command, std::string_view help) const;
};

// Where a back end leaves the two members of the archive. They are absolute paths.
struct Objects {
  std::string code;
  std::string weights;
};

}  // namespace ingot

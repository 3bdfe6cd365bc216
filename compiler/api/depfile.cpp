#include "compiler/api/depfile.h"

#include <fmt/core.h>

#include <set>

#include "compiler/support/error.h"
#include "compiler/support/files.h"

namespace ingot {
namespace {

// A model chooses the names of its own files, and Make would run what follows a semicolon.
std::string escape_for_make(const std::string& path) {
  if (path.find_first_of("\n\r\t;|\\") != std::string::npos) {
    throw UserError(fmt::format("a depfile cannot list the path '{}'", path))
        .help("rename it, without a semicolon, a bar, a backslash, a tab or a line end");
  }
  std::string escaped;
  for (const char letter : path) {
    if (letter == ' ' || letter == '#') escaped += '\\';
    if (letter == '$') escaped += '$';
    escaped += letter;
  }
  return escaped;
}

// Links stay as they are, so that a build sees a link which is pointed elsewhere.
std::string absolute(const std::string& path) { return join_path(real_path("."), path); }

}  // namespace

std::string format_depfile(const std::string& target, const std::vector<std::string>& sources) {
  std::set<std::string> paths;
  for (const std::string& source : sources) paths.insert(absolute(source));
  // To Make, a "=" in the first word of a rule or of its prerequisites is an assignment, and "!=" runs a command.
  std::string text = escape_for_make(target) + ": " + escape_for_make(real_path("/proc/self/exe"));
  for (const std::string& path : paths) text += " \\\n  " + escape_for_make(path);
  // An empty rule for each lets Make go on when one is gone, as old checkpoints are.
  for (const std::string& path : paths) {
    if (path.find('=') == std::string::npos) text += "\n" + escape_for_make(path) + ":";
  }
  return text + "\n";
}

}  // namespace ingot

#include "compiler/api/depfile.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <set>

#include "compiler/api/digest.h"
#include "compiler/support/error.h"
#include "compiler/support/files.h"

namespace ingot {
namespace {

namespace fs = std::filesystem;

// Ninja ends a path at a quote or an ampersand, and has no escape for them. CMake drops the escape of a colon. Make
// expands wildcards, and takes "a(b)" for a member of an archive.
bool can_list(const std::string& path) {
  const auto is_plain = [](unsigned char byte) {
    return byte >= 0x80 || std::isalnum(byte) != 0 ||
           std::string_view("/._-+,@~=!(){} #$").find(byte) != std::string::npos;
  };
  return std::ranges::all_of(path, is_plain) && !path.ends_with(')') && !path.ends_with(' ');
}

// A model chooses the names of its own files, and Make would run what follows a semicolon.
std::string escape(const std::string& path) {
  if (path.find_first_of("\n\r\t;|\\") != std::string::npos) {
    throw UserError(fmt::format("a depfile cannot list the path '{}'", path))
        .help("rename it, without a semicolon, a bar, a backslash, a tab or a line end");
  }
  std::string escaped;
  for (const char letter : path) {
    if (letter == ' ' || letter == '#' || letter == ':') escaped += '\\';
    if (letter == '$') escaped += '$';
    escaped += letter;
  }
  return escaped;
}

// Links stay as they are, so that a build sees a link which is pointed elsewhere.
std::string absolute(const std::string& path) { return join_path(real_path("."), path); }

// Each link is named after the digest of where it leads, which is also how one is known to be Ingot's.
class Links {
 public:
  explicit Links(const std::string& folder) : folder_(absolute(folder)) {}

  // A path that leads to the same file, and that a depfile can list.
  std::string listable(const std::string& path) {
    if (can_list(path)) return path;
    const std::string link = join_path(folder_, *names_.insert(digest(path)).first);
    make_folders(folder_);
    if (::symlink(path.c_str(), link.c_str()) != 0 && errno != EEXIST) {
      throw UserError(fmt::format("cannot make the link '{}' for the depfile: {}", link, std::strerror(errno)))
          .help(fmt::format("move '{}' to a path of letters, digits, dots and dashes", path));
    }
    // The build folder's own path may be the trouble.
    return can_list(link)
               ? link
               : fs::path(real_path(folder_)).lexically_relative(real_path(".")).append(digest(path)).string();
  }

  void remove_unused() const {
    if (!is_folder(folder_)) return;
    for (const std::string& name : list_folder(folder_)) {
      std::error_code error;
      const std::string link = join_path(folder_, name);
      if (!names_.contains(name) && digest(fs::read_symlink(link, error).string()) == name) fs::remove(link, error);
    }
    ::rmdir(folder_.c_str());
  }

 private:
  std::string folder_;
  std::set<std::string> names_;
};

}  // namespace

void write_depfile(const std::string& path, const std::string& target, const std::vector<std::string>& sources) {
  Links links(path + ".links");
  std::set<std::string> paths;
  for (const std::string& source : sources) paths.insert(links.listable(absolute(source)));
  // To Make, a "=" in the first word of a rule or of its prerequisites is an assignment, and "!=" runs a command.
  std::string text = escape(target) + ": " + escape(links.listable(real_path("/proc/self/exe")));
  for (const std::string& source : paths) text += " \\\n  " + escape(source);
  // An empty rule for each lets Make go on when one is gone, as old checkpoints are.
  for (const std::string& source : paths) {
    if (source.find('=') == std::string::npos) text += "\n" + escape(source) + ":";
  }
  replace_file(path, text + "\n");
  links.remove_unused();
}

}  // namespace ingot

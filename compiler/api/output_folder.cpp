#include "compiler/api/output_folder.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "compiler/support/error.h"
#include "compiler/support/near_names.h"

namespace ingot {
namespace {

using Paths = std::vector<std::string>;

bool exists(const std::string& path) {
  struct stat status{};
  return ::lstat(path.c_str(), &status) == 0;
}

bool contains(const Paths& paths, const std::string& path) {
  return std::find(paths.begin(), paths.end(), path) != paths.end();
}

// It is on the same file system as the output, so that files move there in one step.
std::string nearest_existing_folder(const std::string& path) {
  std::string folder = real_path(path);
  while (!exists(folder)) folder = parent_folder(folder);
  if (!is_folder(folder)) throw UserError(fmt::format("cannot write to '{}': '{}' is not a folder", path, folder));
  return folder;
}

// An interrupt waits for the end of its scope.
class Uninterrupted {
 public:
  Uninterrupted() {
    sigset_t interrupts;
    sigemptyset(&interrupts);
    for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) sigaddset(&interrupts, signal);
    sigprocmask(SIG_BLOCK, &interrupts, &before_);
  }
  ~Uninterrupted() { sigprocmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

}  // namespace

OutputFolder::OutputFolder(const std::string& path) : path_(path), temporary_(nearest_existing_folder(path)) {
  if (exists(join_path(path_, kManifestName))) previous_ = read_manifest(path_);
  make_folders(staging());
}

bool OutputFolder::is_ours(const std::string& file) const {
  return file == kManifestName || contains(previous_.files, file) || contains(previous_.other_files, file);
}

void OutputFolder::refuse_to_replace_users_files(const Paths& files) const {
  Paths theirs;
  for (const std::string& file : files) {
    const std::string path = join_path(path_, file);
    if (!exists(path) || (is_ours(file) && !is_folder(path))) continue;
    if (!is_file(path) || read_file(path) != read_file(join_path(staging(), file))) theirs.push_back(file);
  }
  if (theirs.empty()) return;
  throw UserError(
      fmt::format("'{}' already has {}, which Ingot did not write and will not replace", path_, quoted_list(theirs)))
      .help("give -o a folder of its own");
}

void OutputFolder::swap_files(const Paths& files, const Paths& stale) {
  std::vector<std::pair<std::string, std::string>> moves;
  const auto move = [&](const std::string& from, const std::string& to) {
    make_folders(parent_folder(to));
    move_file(from, to);
    moves.emplace_back(from, to);
  };
  const auto set_aside = [&](const std::string& file) {
    if (is_file(join_path(path_, file))) move(join_path(path_, file), join_path(temporary_ / "old", file));
  };
  const Uninterrupted scope;
  try {
    for (const std::string& file : stale) set_aside(file);
    for (const std::string& file : files) {
      set_aside(file);
      move(join_path(staging(), file), join_path(path_, file));
    }
  } catch (const UserError&) {
    for (; !moves.empty(); moves.pop_back()) move_file(moves.back().second, moves.back().first);
    throw;
  }
  // Only empty folders go.
  for (const std::string& file : stale) {
    for (std::string folder = parent_folder(file); folder != "."; folder = parent_folder(folder)) {
      ::rmdir(join_path(path_, folder).c_str());
    }
  }
}

void OutputFolder::commit(Manifest manifest) {
  Paths stale;
  const std::string folder = real_path(path_);
  for (const std::string& file : previous_.files) {
    const bool is_inside = (real_path(parent_folder(join_path(folder, file))) + "/").starts_with(folder + "/");
    if (contains(manifest.files, file) || !is_inside) continue;
    const bool is_needed = previous_.name != manifest.name || !previous_.other_files.empty();
    (is_needed ? manifest.other_files : stale).push_back(file);
  }
  for (const std::string& file : previous_.other_files) {
    if (!contains(manifest.files, file)) manifest.other_files.push_back(file);
  }
  write_file(join_path(staging(), kManifestName), to_json(manifest));

  if (!exists(folder)) {
    make_folders(parent_folder(folder));
    return move_file(staging(), folder);
  }
  manifest.files.emplace_back(kManifestName);
  refuse_to_replace_users_files(manifest.files);
  swap_files(manifest.files, stale);
}

}  // namespace ingot

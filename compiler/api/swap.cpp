#include "compiler/api/swap.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "compiler/api/digest.h"
#include "compiler/support/error.h"
#include "compiler/support/files.h"

namespace ingot {
namespace {

using Paths = std::vector<std::string>;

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

class Moves {
 public:
  void move(const std::string& from, const std::string& to) {
    make_folders(parent_folder(to));
    move_file(from, to);
    done_.emplace_back(from, to);
  }
  void undo() {
    for (; !done_.empty(); done_.pop_back()) move_file(done_.back().second, done_.back().first);
  }

 private:
  std::vector<std::pair<std::string, std::string>> done_;
};

std::string unused_subfolder(const std::string& folder) {
  std::string path = join_path(folder, "previous");
  for (int number = 2; path_exists(path); ++number) path = join_path(folder, fmt::format("previous-{}", number));
  return path;
}

void remove_emptied_folders(const std::string& folder, const Paths& files) {
  for (const std::string& file : files) {
    for (std::string above = parent_folder(file); above != "."; above = parent_folder(above)) {
      ::rmdir(join_path(folder, above).c_str());
    }
  }
}

}  // namespace

std::string swap_files(const Swap& swap, const Manifest& manifest, const std::string& staging, const std::string& bin,
                       const std::string& folder) {
  const std::string header = manifest.name + ".h";
  const std::string kept = swap.kept_aside.empty() ? "" : unused_subfolder(folder);
  Paths leaving = swap.discarded;
  leaving.insert(leaving.end(), swap.kept_aside.begin(), swap.kept_aside.end());
  // The header leaves even if it stays the same, since it stands for the whole library.
  std::erase(leaving, header);
  if (path_exists(join_path(folder, header))) leaving.insert(leaving.begin(), header);
  Paths arriving = manifest.files;
  std::erase(arriving, header);
  arriving.push_back(header);

  const Uninterrupted scope;
  Moves moves;
  try {
    moves.move(join_path(staging, kManifestName), join_path(folder, kPendingName));
    for (const std::string& file : leaving) {
      moves.move(join_path(folder, file), join_path(std::ranges::count(swap.kept_aside, file) > 0 ? kept : bin, file));
    }
    for (const std::string& file : arriving) {
      // What is still there is equal to the new file, and may be another library's too. It needs only the new date.
      if (path_exists(join_path(folder, file))) {
        move_file(join_path(staging, file), join_path(folder, file));
      } else {
        moves.move(join_path(staging, file), join_path(folder, file));
      }
    }
    move_file(join_path(folder, kPendingName), join_path(folder, kManifestName));
  } catch (const UserError&) {
    moves.undo();
    throw;
  }
  remove_emptied_folders(folder, leaving);
  return kept;
}

void clear_interrupted_swap(const std::string& folder) {
  if (!path_exists(join_path(folder, kPendingName))) return;
  const Manifest pending = read_manifest(folder, kPendingName);
  const Manifest before = is_file(join_path(folder, kManifestName)) ? read_manifest(folder) : Manifest();
  const auto recorded = [](const Manifest& manifest, const std::string& file) {
    return manifest.digests.contains(file) ? manifest.digests.at(file) : "";
  };
  for (const std::string& file : pending.files) {
    const std::string path = join_path(folder, file), wanted = recorded(pending, file);
    if (wanted != recorded(before, file) && is_inside(folder, file) && is_file(path) &&
        digest_of_file(path) == wanted) {
      ::unlink(path.c_str());
    }
  }
  remove_emptied_folders(folder, pending.files);
  remove_emptied_folders(folder, before.files);
  ::unlink(join_path(folder, kPendingName).c_str());
}

bool is_inside(const std::string& folder, const std::string& file) {
  return (real_path(parent_folder(join_path(folder, file))) + "/").starts_with(real_path(folder) + "/");
}

}  // namespace ingot

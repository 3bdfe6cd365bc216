#include "compiler/api/output_folder.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>

#include "compiler/api/digest.h"
#include "compiler/api/swap.h"
#include "compiler/support/error.h"
#include "compiler/support/folder_lock.h"
#include "compiler/support/near_names.h"

namespace ingot {
namespace {

using Paths = std::vector<std::string>;

bool contains(const Paths& paths, const std::string& path) { return std::ranges::find(paths, path) != paths.end(); }

// It is on the same file system as the output, so that files move there in one step.
std::string nearest_existing_folder(const std::string& path) {
  std::string folder = real_path(path);
  while (!path_exists(folder)) folder = parent_folder(folder);
  if (!is_folder(folder)) throw UserError(fmt::format("cannot write to '{}': '{}' is not a folder", path, folder));
  return folder;
}

Manifest previous_manifest(const std::string& folder) {
  return path_exists(join_path(folder, kManifestName)) ? read_manifest(folder) : Manifest();
}

bool is_source(const std::string& file) {
  return file.ends_with(".h") || file.ends_with(".hpp") || file.ends_with(".cpp") || file.ends_with(".inc") ||
         file.ends_with(".txt") || file.ends_with(".ll") || file.ends_with(".rs");
}

// Git may have given a source Windows line ends, which is no edit.
bool has_digest(const std::string& path, const std::string& wanted) {
  if (digest_of_file(path) == wanted) return true;
  if (!is_source(path)) return false;
  std::string text = read_file(path);
  std::erase(text, '\r');
  return digest(text) == wanted;
}

// Every source that Ingot writes at the top of a folder names it.
bool is_plainly_the_users(const std::string& file, const std::string& path) {
  if (!is_source(file) || file.find('/') != std::string::npos) return false;
  const std::string text = read_file(path);
  return text.find("Ingot") == std::string::npos && text.find("ingot") == std::string::npos;
}

// Decides what becomes of each file that is in the folder now.
class Planner {
 public:
  Planner(const std::string& folder, Manifest& manifest)
      : folder_(folder), previous_(previous_manifest(folder)), manifest_(manifest) {}

  Swap plan(Paths& remarks) {
    for (const std::string& file : manifest_.files) make_room_for(file);
    refuse_users_files();
    const bool has_other_library = previous_.name != manifest_.name || !previous_.other_files.empty();
    for (const std::string& file : previous_.files) {
      if (contains(manifest_.files, file) || !is_inside(folder_, file)) continue;
      if (has_other_library) {
        carry_over(file);
      } else if (is_file(join_path(folder_, file)) && !clear_away(file)) {
        remarks.push_back(fmt::format("left '{}', which you have changed, though the library no longer has it",
                                      join_path(folder_, file)));
      }
    }
    for (const std::string& file : previous_.other_files) {
      if (!contains(manifest_.files, file)) carry_over(file);
    }
    return swap_;
  }

 private:
  bool is_listed(const std::string& file) const {
    return contains(previous_.files, file) || contains(previous_.other_files, file);
  }

  // False if the file is the user's.
  bool clear_away(const std::string& file) {
    const std::string path = join_path(folder_, file);
    if (!is_file(path) || !is_listed(file)) return false;
    const auto recorded = previous_.digests.find(file);
    const bool is_recorded = recorded != previous_.digests.end();
    if (is_recorded ? !has_digest(path, recorded->second) : is_plainly_the_users(file, path)) return false;
    (is_recorded ? swap_.discarded : swap_.kept_aside).push_back(file);
    return true;
  }

  void make_room_for(const std::string& file) {
    const std::string path = join_path(folder_, file);
    if (!path_exists(path)) return;
    if (is_file(path) && digest_of_file(path) == manifest_.digests.at(file)) return;
    if (!clear_away(file)) (is_listed(file) ? edited_ : foreign_).push_back(file);
  }

  void refuse_users_files() const {
    if (!foreign_.empty()) {
      throw UserError(fmt::format("'{}' already has {}, which Ingot did not write and will not replace", folder_,
                                  quoted_list(foreign_)))
          .help("give -o a folder of its own");
    }
    if (edited_.empty()) return;
    throw UserError(fmt::format("in '{}', {} changed since Ingot wrote {}, and compiling would lose that", folder_,
                                quoted_list(edited_), edited_.size() == 1 ? "it" : "them"))
        .help("move away what you want to keep and delete the rest, or give -o another folder");
  }

  void carry_over(const std::string& file) {
    manifest_.other_files.push_back(file);
    if (previous_.digests.contains(file)) manifest_.digests[file] = previous_.digests.at(file);
  }

  const std::string& folder_;
  const Manifest previous_;
  Manifest& manifest_;
  Swap swap_;
  Paths edited_, foreign_;
};

}  // namespace

OutputFolder::OutputFolder(const std::string& path) : path_(path), temporary_(nearest_existing_folder(path)) {
  // The compile that first made the folder had its staging folder further up.
  for (std::string above = real_path(path); above != "/";) {
    above = parent_folder(above);
    TemporaryFolder::remove_abandoned(above);
  }
  // A damaged manifest is refused before the long work.
  previous_manifest(path_);
  make_folders(staging());
}

void OutputFolder::refuse_to_share(std::string_view flag, const std::string& path, const Manifest& manifest) const {
  if (path.empty()) return;
  const Manifest previous = previous_manifest(path_);
  const std::string wanted = real_path(path);
  for (const Paths& files :
       {manifest.files, previous.files, previous.other_files, Paths{kManifestName, kPendingName}}) {
    for (const std::string& file : files) {
      if (!(real_path(join_path(path_, file)) + "/").starts_with(wanted + "/")) continue;
      throw UserError(fmt::format("{} '{}' is in the way of the library's own '{}'", flag, path, file))
          .help(fmt::format("give {} another path", flag));
    }
  }
}

Paths OutputFolder::commit(Manifest manifest, const InputFiles& inputs, FunctionRef<void()> before_changing) {
  for (const std::string& file : manifest.files) manifest.digests[file] = digest_of_file(join_path(staging(), file));
  const std::string folder = real_path(path_);
  const bool is_new = !path_exists(folder);
  if (is_new) {
    write_file(join_path(staging(), kManifestName), to_json(manifest));
    before_changing();
    make_folders(parent_folder(folder));
    // This fails if a side file or another compile has made the folder since.
    if (std::rename(staging().c_str(), folder.c_str()) == 0) return {};
    make_folders(folder);
  }

  const FolderLock lock(folder, FolderLock::Mode::Write);
  clear_interrupted_swap(folder);
  Paths remarks;
  const Swap swap = Planner(path_, manifest).plan(remarks);
  for (const Paths& files : {manifest.files, swap.discarded, swap.kept_aside}) {
    for (const std::string& file : files) inputs.refuse_to_overwrite("-o", join_path(folder, file));
  }
  write_file(join_path(staging(), kManifestName), to_json(manifest));
  if (!is_new) before_changing();
  const std::string kept = swap_files(swap, manifest, staging(), temporary_ / "old", path_);
  if (!kept.empty()) {
    remarks.push_back(
        fmt::format("an older Ingot wrote this folder, and left no way to tell whether you have changed "
                    "its files. They are now in '{}': delete that if you have not",
                    kept));
  }
  return remarks;
}

}  // namespace ingot

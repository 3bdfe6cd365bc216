// Files, folders and paths. Whatever fails throws a UserError that names the path and the cause.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/support/folder_lock.h"

namespace ingot {

// An absolute `name` wins, and an empty `folder` is the current one.
std::string join_path(const std::string& folder, const std::string& name);
// "." for a bare name.
std::string parent_folder(const std::string& path);
std::string file_name(const std::string& path);
// Absolute, with symbolic links and dots resolved as far as the path exists.
std::string real_path(const std::string& path);

// True for a broken link too.
bool path_exists(const std::string& path);
bool is_file(const std::string& path);
bool is_folder(const std::string& path);
// Names, sorted.
std::vector<std::string> list_folder(const std::string& folder);
// The files at any depth, relative to `folder`, sorted.
std::vector<std::string> list_files_under(const std::string& folder);
void make_folders(const std::string& path);
// Replaces `to` in one step. Both must be on one file system.
void move_file(const std::string& from, const std::string& to);

std::string read_file(const std::string& path);
// Makes the folders on the way. A failure may leave the file half written.
void write_file(const std::string& path, std::string_view bytes);
// All or nothing: a failure leaves what was there.
void replace_file(const std::string& path, std::string_view bytes);

// A regular file, read at any offset.
class InputFile {
 public:
  explicit InputFile(std::string path);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  const std::string& path() const { return path_; }
  int64_t size() const { return size_; }
  // These throw if the file ends first.
  void read(int64_t offset, int64_t count, void* destination) const;
  std::string read(int64_t offset, int64_t count) const;

 private:
  void require_range(int64_t offset, int64_t count) const;

  std::string path_;
  int descriptor_;
  int64_t size_ = 0;
};

// A new folder that is removed, with all that is in it, at the end of its scope.
class TemporaryFolder {
 public:
  // In the system's place for them.
  TemporaryFolder();
  // A hidden folder in `parent`.
  explicit TemporaryFolder(const std::string& parent);
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  // Removes all that exist, for a signal handler that is about to end the process.
  static void remove_all_now();
  // Removes those in `parent` that a killed process has left. Making a new one there does so too.
  static void remove_abandoned(const std::string& parent);

  const std::string& path() const { return path_; }
  std::string operator/(const std::string& name) const { return join_path(path_, name); }

 private:
  std::string path_;
  // The descriptor that marks the folder as in use.
  int mark_ = -1;
};

}  // namespace ingot

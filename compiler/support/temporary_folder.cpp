// A temporary folder is marked for as long as it is in use. One that is not was left by a process that was killed.
// The mark is a record lock, which FolderLock does not wait for, so a temporary folder can be a compile's output.
#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "compiler/support/error.h"
#include "compiler/support/files.h"

namespace ingot {
namespace {

constexpr std::string_view kPrefix = ".ingot-staging-", kUniquePart = "XXXXXX";

std::string system_temporary_folder() {
  const char* folder = std::getenv("TMPDIR");
  return folder != nullptr && is_folder(folder) ? folder : "/tmp";
}

// The paths of the temporary folders that exist.
std::array<std::atomic<const char*>, 32> temporary_folders;

void swap_temporary_folder(const char* from, const char* to) {
  for (auto& slot : temporary_folders) {
    if (const char* expected = from; slot.compare_exchange_strong(expected, to)) return;
  }
}

// With system calls alone, so that a signal handler may use it.
void remove_tree(int parent, const char* name) {
  if (::unlinkat(parent, name, 0) == 0) return;
  const int folder = ::openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  if (folder < 0) return;
  alignas(dirent64) std::array<char, 2048> entries;
  for (ssize_t bytes = 0; (bytes = ::getdents64(folder, entries.data(), entries.size())) > 0;) {
    for (ssize_t at = 0; at < bytes;) {
      const auto* entry = reinterpret_cast<const dirent64*>(&entries[at]);
      const std::string_view child = entry->d_name;
      if (child != "." && child != "..") remove_tree(folder, entry->d_name);
      at += entry->d_reclen;
    }
  }
  ::close(folder);
  ::unlinkat(parent, name, AT_REMOVEDIR);
}

int open_folder(const std::string& path) { return ::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC); }

bool is_unmarked(const std::string& path) {
  const int descriptor = open_folder(path);
  struct flock probe{.l_type = F_WRLCK};
  const bool is_free = ::fcntl(descriptor, F_OFD_GETLK, &probe) == 0 && probe.l_type == F_UNLCK;
  ::close(descriptor);
  return is_free;
}

}  // namespace

TemporaryFolder::TemporaryFolder() : TemporaryFolder(system_temporary_folder()) {}

TemporaryFolder::TemporaryFolder(const std::string& parent) {
  remove_abandoned(parent);
  // Until it is marked, another process may take it for abandoned.
  std::optional<FolderLock> lock;
  do {
    path_ = join_path(real_path(parent), std::string(kPrefix).append(kUniquePart));
    if (::mkdtemp(path_.data()) == nullptr) {
      throw UserError(fmt::format("cannot write in '{}': {}", parent, std::strerror(errno)));
    }
    lock.emplace(path_, FolderLock::Mode::Write);
  } while (!is_folder(path_));
  mark_ = open_folder(path_);
  struct flock request{.l_type = F_RDLCK};
  ::fcntl(mark_, F_OFD_SETLK, &request);
  swap_temporary_folder(nullptr, path_.c_str());
}

void TemporaryFolder::remove_abandoned(const std::string& parent) {
  std::error_code error;
  for (std::filesystem::directory_iterator entry(parent, error), end; !error && entry != end; entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (!name.starts_with(kPrefix) || name.size() != kPrefix.size() + kUniquePart.size()) continue;
    const FolderLock lock(entry->path(), FolderLock::Mode::WriteIfFree);
    if (lock.is_held() && is_unmarked(entry->path())) remove_tree(AT_FDCWD, entry->path().c_str());
  }
}

TemporaryFolder::~TemporaryFolder() {
  remove_tree(AT_FDCWD, path_.c_str());
  swap_temporary_folder(path_.c_str(), nullptr);
  ::close(mark_);
}

void TemporaryFolder::remove_all_now() {
  for (const char* path : temporary_folders) {
    if (path != nullptr) remove_tree(AT_FDCWD, path);
  }
}

}  // namespace ingot

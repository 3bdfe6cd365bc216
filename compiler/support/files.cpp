#include "compiler/support/files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>

#include "compiler/support/error.h"

namespace ingot {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail(std::string_view action, const std::string& path, int code) {
  throw UserError(fmt::format("cannot {} '{}': {}", action, path, std::strerror(code)));
}

// Returns 0 or the errno.
int write_bytes(const std::string& path, std::string_view bytes) {
  const int descriptor = ::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  if (descriptor < 0) return errno;
  int code = 0;
  while (!bytes.empty() && code == 0) {
    const ssize_t written = ::write(descriptor, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(written);
    } else if (errno != EINTR) {
      code = errno;
    }
  }
  return ::close(descriptor) != 0 && code == 0 ? errno : code;
}

}  // namespace

std::string join_path(const std::string& folder, const std::string& name) { return fs::path(folder) / name; }

std::string parent_folder(const std::string& path) {
  const fs::path parent = fs::path(path).parent_path();
  return parent.empty() ? "." : parent;
}

std::string file_name(const std::string& path) { return fs::path(path).filename(); }

std::string real_path(const std::string& path) {
  std::error_code error;
  fs::path resolved = fs::absolute(path, error);
  if (!error) resolved = fs::weakly_canonical(resolved, error);
  if (error) fail("resolve", path, error.value());
  return resolved.has_filename() ? resolved : resolved.parent_path();
}

bool path_exists(const std::string& path) {
  struct stat status{};
  return ::lstat(path.c_str(), &status) == 0;
}

bool is_file(const std::string& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

bool is_folder(const std::string& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

std::vector<std::string> list_folder(const std::string& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  if (error) fail("list", folder, error.value());
  std::sort(names.begin(), names.end());
  return names;
}

std::vector<std::string> list_files_under(const std::string& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    if (is_file(entry->path())) names.push_back(entry->path().lexically_relative(folder));
  }
  if (error) fail("list", folder, error.value());
  std::sort(names.begin(), names.end());
  return names;
}

void make_folders(const std::string& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) fail("make the folder", path, error.value());
}

void move_file(const std::string& from, const std::string& to) {
  if (::rename(from.c_str(), to.c_str()) != 0) fail("write", to, errno);
}

std::string read_file(const std::string& path) {
  const InputFile file(path);
  return file.read(0, file.size());
}

void write_file(const std::string& path, std::string_view bytes) {
  make_folders(parent_folder(path));
  if (const int code = write_bytes(path, bytes)) fail("write", path, code);
}

void replace_file(const std::string& path, std::string_view bytes) {
  // Renaming would replace a device or a pipe, such as /dev/null, with a file.
  std::error_code ignored;
  if (fs::is_other(path, ignored)) return write_file(path, bytes);
  // A link stays, and the file that it leads to is replaced.
  const std::string file = real_path(path);
  make_folders(parent_folder(file));
  const TemporaryFolder staging(parent_folder(file));
  if (const int code = write_bytes(staging / "new", bytes)) fail("write", path, code);
  move_file(staging / "new", file);
}

// Without O_NONBLOCK, opening a pipe waits for a writer.
InputFile::InputFile(std::string path)
    : path_(std::move(path)), descriptor_(::open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) fail("read", path_, errno);
  struct stat status{};
  if (::fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
    ::close(descriptor_);
    throw UserError(
        fmt::format("cannot read '{}': it is {}", path_, S_ISDIR(status.st_mode) ? "a folder" : "not a regular file"));
  }
  size_ = status.st_size;
}

InputFile::~InputFile() { ::close(descriptor_); }

void InputFile::require_range(int64_t offset, int64_t count) const {
  if (offset >= 0 && count >= 0 && offset <= size_ && count <= size_ - offset) return;
  throw UserError(
      fmt::format("'{}' is truncated: it has {} bytes, and {} are needed at offset {}", path_, size_, count, offset));
}

void InputFile::read(int64_t offset, int64_t count, void* destination) const {
  require_range(offset, count);
  for (int64_t done = 0; done < count;) {
    const ssize_t got = ::pread(descriptor_, static_cast<char*>(destination) + done, count - done, offset + done);
    if (got == 0) throw UserError(fmt::format("'{}' shrank while it was read", path_));
    if (got < 0 && errno != EINTR) fail("read", path_, errno);
    done += std::max<ssize_t>(got, 0);
  }
}

std::string InputFile::read(int64_t offset, int64_t count) const {
  require_range(offset, count);
  std::string bytes(count, '\0');
  read(offset, count, bytes.data());
  return bytes;
}

}  // namespace ingot

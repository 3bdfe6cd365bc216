#include "compiler/support/folder_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>

namespace ingot {

FolderLock::FolderLock(const std::string& folder, Mode mode)
    : descriptor_(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
  if (descriptor_ < 0) return;
  const int operation = mode == Mode::Read ? LOCK_SH : mode == Mode::Write ? LOCK_EX : LOCK_EX | LOCK_NB;
  do is_held_ = ::flock(descriptor_, operation) == 0;
  while (!is_held_ && errno == EINTR);
}

FolderLock::~FolderLock() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

}  // namespace ingot

// Keeps other processes of Ingot from changing a folder.
#pragma once

#include <cstdint>
#include <string>

namespace ingot {

// An advisory lock, which ends with its scope or its process. On a file system without locks, it holds nothing.
class FolderLock {
 public:
  enum class Mode : uint8_t { Read, Write, WriteIfFree };

  // Read and Write wait their turn.
  FolderLock(const std::string& folder, Mode mode);
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock();

  bool is_held() const { return is_held_; }

 private:
  int descriptor_;
  bool is_held_ = false;
};

}  // namespace ingot

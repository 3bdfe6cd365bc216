#include "compiler/backend/common/output_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "compiler/support/error.h"

namespace ingot {

OutputFile::OutputFile(std::string path)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) fail(errno);
}

OutputFile::~OutputFile() { close(descriptor_); }

void OutputFile::resize(int64_t bytes) {
  if (ftruncate(descriptor_, bytes) != 0) fail(errno);
  if (const int error = bytes > 0 ? posix_fallocate(descriptor_, 0, bytes) : 0) fail(error);
}

void OutputFile::write_at(int64_t offset, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = pwrite(descriptor_, bytes.data(), bytes.size(), offset);
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) fail(errno);
    bytes.remove_prefix(written);
    offset += written;
  }
}

void OutputFile::append(std::string_view bytes) {
  write_at(end_, bytes);
  end_ += std::ssize(bytes);
}

void OutputFile::write_weights(int64_t offset, const loop::Weights& weights) {
  for (const auto& [start, data] : weights.pieces) {
    INGOT_ASSERT(start + data.byte_count() <= weights.bytes);
    write_at(offset + start, {reinterpret_cast<const char*>(data.data()), static_cast<size_t>(data.byte_count())});
  }
}

void OutputFile::fail(int error) const {
  throw UserError(fmt::format("cannot write '{}': {}", path_, std::strerror(error)));
}

}  // namespace ingot

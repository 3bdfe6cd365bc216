// A file that is written in pieces, since the weights may be too large to hold twice.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "compiler/loop_ir/module.h"

namespace ingot {

// Failures throw a UserError that names the file and the cause.
class OutputFile {
 public:
  // It is created if need be, and keeps its contents.
  explicit OutputFile(std::string path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  // Sets the length, and takes the disk space for it. New bytes are zeros.
  void resize(int64_t bytes);
  void write_at(int64_t offset, std::string_view bytes);
  // After the last append, or at the start.
  void append(std::string_view bytes);
  // The file must already hold zeros for the gaps.
  void write_weights(int64_t offset, const loop::Weights& weights);

 private:
  [[noreturn]] void fail(int error) const;

  std::string path_;
  int descriptor_;
  int64_t end_ = 0;
};

}  // namespace ingot

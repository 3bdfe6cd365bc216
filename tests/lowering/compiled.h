// A program of the tensor IR, compiled and loaded into the test's own process.
#pragma once

#include <string>
#include <vector>

#include "compiler/backend/common/options.h"
#include "compiler/ir/program.h"
#include "compiler/passes/optimize.h"
#include "compiler/support/files.h"
#include "runtime/include/ingot.h"

namespace ingot::test {

class Compiled {
 public:
  struct Options {
    Backend backend = Backend::Llvm;
    // Empty for the default.
    std::vector<std::string> cpus;
    OptimizeOptions optimize;
  };

  Compiled(ir::Program program, const Options& options);
  ~Compiled();
  Compiled(const Compiled&) = delete;
  Compiled& operator=(const Compiled&) = delete;

  // With `threads` above 1, the tasks are shared out as for that many, and run last to first.
  std::vector<Array> run(int entry, const std::vector<Array>& inputs, int threads = 1);
  std::string path() const { return folder_ / "libmodel.so"; }
  // The most that the last call's instance held.
  size_t peak_bytes() const { return peak_bytes_; }

 private:
  TemporaryFolder folder_;
  void* library_ = nullptr;
  const ingot_model* model_ = nullptr;
  size_t bytes_ = 0;
  size_t peak_bytes_ = 0;
};

}  // namespace ingot::test

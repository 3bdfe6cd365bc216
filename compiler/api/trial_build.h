// A program built for this machine in a temporary folder, so that the compiler can run it at full speed.
#pragma once

#include "compiler/api/run.h"
#include "compiler/ir/program.h"
#include "compiler/support/files.h"

namespace ingot {

class TrialBuild {
 public:
  // `weights` is as in OptimizeOptions, and spares the layers of `float_nodes`. Throws UserError.
  explicit TrialBuild(ir::Program program, DType weights = DType::F32,
                      const std::vector<std::string>& float_nodes = {});

  // Makes one call for each .npz file, in order, on a new instance. Throws UserError if one fails.
  std::vector<Outputs> call(const std::vector<std::string>& feeds) const;

 private:
  TemporaryFolder temporary_;
  // One level down, because a temporary folder is locked, and so is a library's while it runs.
  std::string folder_ = temporary_ / "library";
};

}  // namespace ingot

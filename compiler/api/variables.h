// A compiled library's variables, as `run` moves them between snapshots, checkpoints and .npz files.
//
// A library that writes variables has a folder NAME_variables beside it. list.json there says which state holds which
// variable, and the checkpoint `unchanged` has the rest of what a saved checkpoint must hold.
#pragma once

#include "compiler/frontend/import.h"
#include "compiler/frontend/tensorflow/checkpoints.h"
#include "compiler/loop_ir/module.h"

namespace ingot {

using WriteUnchanged = decltype(Imported::write_unchanged);

// Gives each variable's state its key.
void add_variable_keys(const CheckpointLinks& links, loop::Module& module);

// Returns the files that it wrote, relative to `folder`.
std::vector<std::string> write_variable_files(const std::string& folder, const std::string& name, CheckpointLinks links,
                                              const WriteUnchanged& write_unchanged, const loop::Module& module);

// Everything throws UserError.
class LibraryVariables {
 public:
  LibraryVariables(const std::string& folder, const std::string& name);

  tf::CheckpointExchange& checkpoints() { return *checkpoints_; }
  // `source` names the snapshot in errors.
  tf::VariableValues read(const std::string& snapshot, const std::string& source) const;
  // The snapshot with these variables replaced.
  std::string with_values(const std::string& snapshot, const tf::VariableValues& values) const;

 private:
  std::vector<std::string> split(const std::string& snapshot, const std::string& source) const;

  uint32_t fingerprint_ = 0;
  size_t state_count_ = 0;
  std::vector<TrainedVariable> variables_;
  // For each variable, the number of its state.
  std::vector<size_t> states_;
  std::optional<tf::CheckpointExchange> checkpoints_;
};

}  // namespace ingot

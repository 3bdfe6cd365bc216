// What `run` loads before the first call and saves after the last: snapshots, checkpoints and variables.
#pragma once

#include "compiler/api/inputs.h"
#include "compiler/api/runner.h"
#include "compiler/api/variables.h"

namespace ingot {

bool saves_state(const RunOptions& options);

// Everything throws UserError.
class StateFiles {
 public:
  // Reads what is to be loaded, adds its files to `inputs`, and refuses to save over any other of those.
  StateFiles(const RunOptions& options, const Manifest& manifest, InputFiles& inputs);

  // Whether all is done by saving the loaded snapshot in another form, for which no library need run.
  bool only_converts() const;
  void convert() { save(start_, "'" + options_.load_snapshot + "'"); }

  // Before any call is added.
  void prepare(Runner& runner);
  void finish(const Runner& runner);

 private:
  void save(const std::string& snapshot, const std::string& source);

  const RunOptions& options_;
  std::optional<LibraryVariables> variables_;
  std::string start_;
};

}  // namespace ingot

// Moves a compiled library's variables to and from TensorFlow's checkpoints. Everything throws UserError.
#pragma once

#include <map>
#include <memory>

#include "compiler/frontend/checkpoint_links.h"
#include "compiler/frontend/tensorflow/model.h"

namespace ingot::tf {

// By TrainedVariable::key.
using VariableValues = std::map<std::string, Array>;

class CheckpointExchange {
 public:
  // `unchanged` is the checkpoint that Imported::write_unchanged wrote.
  CheckpointExchange(CheckpointLinks links, const std::string& unchanged);

  // `path` and `renames` are as for compiling. Returns the files that it read.
  std::vector<std::string> open(const std::string& path,
                                const std::vector<std::pair<std::string, std::string>>& renames);
  // What the opened checkpoint has for the library's variables.
  const VariableValues& loaded() const { return loaded_; }

  // Throws if save() could not keep all that the library writes.
  void require_savable() const;
  // The other tensors are those of the opened checkpoint, or else those that the library was compiled with.
  void save(const std::string& prefix, const VariableValues& values) const;

 private:
  CheckpointLinks links_;
  std::shared_ptr<const Checkpoint> unchanged_, opened_;
  // For each key of `unchanged_` that `opened_` has too, its key there.
  std::map<std::string, std::string> opened_keys_;
  VariableValues loaded_;
};

}  // namespace ingot::tf

// From the paths that users give to the files that they mean.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "compiler/frontend/tensorflow/model.h"

namespace ingot::tf {

// Finds the files of one model. Everything throws UserError.
class Locator {
 public:
  // `path` is a prefix, one of a checkpoint's files, a `checkpoint` file, or a folder with either.
  std::shared_ptr<const Checkpoint> open_checkpoint(const std::string& path);
  // `path` is that file, a SavedModel's or a training folder, or a checkpoint with a graph beside it. In a training
  // folder, the graph of `checkpoint` is preferred, if that is not null.
  std::string graph_file(const std::string& path, const Checkpoint* checkpoint);
  // The checkpoint that `path` names or holds. If `path` is the graph's file, the one of that name, or else the latest
  // of its folder, unless the graph is named after another. Null if there is none.
  std::shared_ptr<const Checkpoint> checkpoint_of(const std::string& path, const std::string& graph_file);

  // The `checkpoint` files that decided any of this.
  const std::vector<std::string>& files_read() const { return files_read_; }

 private:
  std::string read_latest_prefix(const std::string& state_file);
  std::string prefix_in_folder(const std::string& folder);
  std::string graph_in_folder(const std::string& folder, const Checkpoint* checkpoint);

  std::vector<std::string> files_read_;
};

}  // namespace ingot::tf

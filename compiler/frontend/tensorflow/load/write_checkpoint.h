// Writes a checkpoint of version 2, with one shard.
#pragma once

#include "compiler/frontend/tensorflow/model.h"

namespace ingot::tf {

struct TensorToSave {
  DataType type = DataType::Invalid;
  Array value;
};
using TensorsToSave = std::map<std::string, TensorToSave>;

// The index, then the shard.
std::vector<std::string> checkpoint_files(const std::string& prefix);

// At every moment the prefix names a whole checkpoint: the one that was there, or the new one. Throws UserError.
void write_checkpoint(const std::string& prefix, const TensorsToSave& tensors);

}  // namespace ingot::tf

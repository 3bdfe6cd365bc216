// Readers of the two checkpoint formats. They read the list of tensors at once, and a tensor only when asked.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "compiler/frontend/tensorflow/model.h"

namespace ingot::tf {

// Version 1: each shard is a table of slices. Throws UserError.
std::shared_ptr<const Checkpoint> open_v1_checkpoint(const std::string& prefix, const std::vector<std::string>& shards);

// Version 2: the table PREFIX.index points into the raw shards PREFIX.data-*. Throws UserError.
std::shared_ptr<const Checkpoint> open_v2_checkpoint(const std::string& prefix);

}  // namespace ingot::tf

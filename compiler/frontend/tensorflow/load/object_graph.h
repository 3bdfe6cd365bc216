// TensorFlow 2 names checkpoint keys after Python objects, not after nodes. This finds the object behind a node.
#pragma once

#include <map>
#include <string>

#include "compiler/frontend/tensorflow/model.h"
#include "proto/model.pb.h"

namespace ingot::tf {

// Model::object_paths, for a SavedModel with these objects. `checkpoint` may be null. Throws UserError.
std::map<std::string, std::string> find_object_paths(const proto::ObjectGraph& objects, const Graph& graph,
                                                     const Checkpoint* checkpoint);

}  // namespace ingot::tf

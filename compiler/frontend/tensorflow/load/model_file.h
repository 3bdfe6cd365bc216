// Reads the file that holds a graph, telling its format from its content.
#pragma once

#include <string>

#include "proto/model.pb.h"

namespace ingot::tf {

struct ModelFile {
  enum class Kind : uint8_t { GraphDef, MetaGraph, SavedModel };
  Kind kind = Kind::GraphDef;
  bool is_text = false;
  // A GraphDef or a MetaGraph is wrapped in a SavedModel. There is at least one MetaGraph.
  proto::SavedModel contents;

  // "SavedModel (binary)"
  std::string format() const;
};

// Throws UserError.
ModelFile read_model_file(const std::string& path);

}  // namespace ingot::tf

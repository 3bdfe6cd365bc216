// Reads a saver's restore op as a table: output i of a RestoreV2 is the key tensor_names[i], and goes into a variable.
#pragma once

#include <map>

#include "compiler/frontend/tensorflow/structure/flatten.h"

namespace ingot::tf {

// Nodes with the same key are one variable, or one table.
std::string resource_key(const FlatNode& node);

struct SavedTensor {
  std::string key;
  // For a part of a partitioned variable, "4 6 0,2:-": the whole shape, then the start and length on each axis.
  std::string slice;
  // Whether the restore op lets the saved shape replace the variable's.
  bool may_reshape = false;
};

// One node that loads a variable or a table.
struct Restoration {
  std::string node;
  // One for a variable, and the keys and the values for a table. Where `is_computed`, all that the value is made from.
  std::vector<SavedTensor> tensors;
  // Whether ops such as Reshape or Cast lie between the checkpoint and the variable.
  bool is_computed = false;
  // If so, the output of a restore op that stands for each of `tensors`.
  std::vector<TensorName> sources;
};

// Whether the node is the assignment that TensorFlow made together with its variable: "w/Assign" for "w".
bool is_own_initialiser(const Node& node);

// The nodes of the main graph that load a variable or a table from a restore op. A GraphDef has no SaverDef to name
// them.
std::vector<std::string> find_restoring_nodes(const NodeIndex& nodes);

// What running `targets` would load, by resource_key().
std::multimap<std::string, Restoration> read_saver(const GraphIndex& index, const std::vector<std::string>& targets);

}  // namespace ingot::tf

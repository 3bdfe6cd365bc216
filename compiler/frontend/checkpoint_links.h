// What it takes to move a library's variables to and from a checkpoint.
#pragma once

#include <string>
#include <vector>

#include "compiler/support/array.h"

namespace ingot {

struct CheckpointPlace {
  std::string key;
  // For a part of a partitioned variable, "4 6 0,2:-": the whole shape, then the start and length on each axis.
  std::string slice;
};

// A variable that the library writes.
struct TrainedVariable {
  // That of its state: the checkpoint key, or the name of a variable that has no key to itself.
  std::string key;
  std::string name;
  DType dtype = DType::F32;
  // -1 where an assignment may change the size.
  Ints shape;
  // Without a key if a checkpoint has no place for it.
  CheckpointPlace place;
  // The graph's saver leaves it out, so a checkpoint need not have it.
  bool is_optional = false;
};

struct CheckpointLinks {
  std::vector<TrainedVariable> variables;
  // The variables that are built in as constants.
  std::vector<CheckpointPlace> frozen;
  // Why no checkpoint can hold all that the library writes, or empty.
  std::string obstacle;
};

}  // namespace ingot

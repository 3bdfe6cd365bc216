// The text files that initialise lookup tables.
#pragma once

#include "compiler/frontend/tensorflow/op_context.h"

namespace ingot::tf {

struct Vocabulary {
  Array keys, values;
};

// Reads the file of an InitializeTableFromTextFile node, as its attributes say.
Vocabulary read_vocabulary(OpContext& ctx, const std::string& file_name, DType key_type, DType value_type);

}  // namespace ingot::tf

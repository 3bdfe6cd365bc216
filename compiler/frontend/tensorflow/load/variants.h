// TensorFlow's constant folding can leave a TensorList or an Optional in a Const.
#pragma once

#include <variant>

#include "compiler/frontend/tensorflow/graph.h"

namespace ingot::tf {

struct StoredList {
  DataType element_type = DataType::Invalid;
  PartialShape element_shape;
  // -1 for no limit.
  int64_t max_length = -1;
  // Empty where nothing was written.
  std::vector<std::optional<Array>> elements;
};

struct StoredOptional {
  bool has_value = false;
  std::vector<Array> parts;
};

// For a scalar of type variant. Throws UserError.
std::variant<StoredList, StoredOptional> decode_variant(const TensorAttr& tensor);

}  // namespace ingot::tf

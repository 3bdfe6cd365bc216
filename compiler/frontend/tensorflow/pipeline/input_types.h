// The element type and the shape of each input.
#pragma once

#include "compiler/frontend/tensorflow/pipeline/entry_points.h"
#include "compiler/frontend/tensorflow/resources/resources.h"

namespace ingot::tf {

struct InputType {
  DataType type = DataType::Invalid;
  // Only if the graph was imported up to the input to find it.
  std::optional<DType> inferred_dtype;
  // Empty if even the rank is unknown.
  std::optional<std::vector<ir::InputSize>> sizes;

  std::optional<DType> dtype() const { return inferred_dtype ? inferred_dtype : to_dtype(type); }
};

// From --input, else the signature, else the node's attributes, else by importing what comes before the cut.
std::vector<InputType> find_input_types(const EntryPoint& entry, const GraphIndex& index, Resources& resources);

// Refuses an input whose type or rank is unknown.
ir::Value* add_input(ir::Builder& b, const std::string& name, const InputType& type);

}  // namespace ingot::tf

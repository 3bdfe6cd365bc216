// Ties the variables of an imported program to their checkpoint.
#pragma once

#include "compiler/frontend/tensorflow/load/write_checkpoint.h"
#include "compiler/frontend/tensorflow/resources/resources.h"

namespace ingot::tf {

// Fills in `links` and `write_unchanged`.
void link_variables(const Resources& resources, Imported& imported);

// Puts a variable's value at its place: the whole tensor of its key, or a part of it.
void store_variable(const CheckpointPlace& place, DataType type, const Array& value, TensorsToSave& tensors);

}  // namespace ingot::tf
